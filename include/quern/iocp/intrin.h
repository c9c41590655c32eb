/* The intrinsics of Microsoft's compiler, and the processor's own. */
#ifndef QUERN_IOCP_INTRIN_H
#define QUERN_IOCP_INTRIN_H

#include "quern_interlocked.h"

#if defined(__x86_64__) || defined(__i386__)
#include <x86intrin.h>
#endif

#endif
