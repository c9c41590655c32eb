#ifndef COMPAT_CRT_HANDLERS_H
#define COMPAT_CRT_HANDLERS_H

#include <corecrt.h>

/* Calls the program's handler, if it has one. Then sets errno to `error`, and returns that. */
errno_t compat_bad_argument(errno_t error);

#endif
