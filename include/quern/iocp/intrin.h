/* The intrinsics of Microsoft's compiler, and the processor's own. */
#ifndef QUERN_IOCP_INTRIN_H
#define QUERN_IOCP_INTRIN_H

#include "errhandlingapi.h"
#include "quern_interlocked.h"

#if defined(__x86_64__) || defined(__i386__)
#include <x86intrin.h>

/* The compiler's own cpuid.h has a macro of this name, with other arguments. */
static inline void quern_iocp_cpuid(int registers[4], int leaf, int part) {
    __asm__ __volatile__("cpuid"
                         : "=a"(registers[0]), "=b"(registers[1]), "=c"(registers[2]),
                           "=d"(registers[3])
                         : "a"(leaf), "c"(part));
}
#ifndef __cpuid
#define __cpuid(registers, leaf) quern_iocp_cpuid(registers, leaf, 0)
#define __cpuidex quern_iocp_cpuid
#endif
#endif

#endif
