/* CMocka, such that a test means the same with versions 1 and 2. Include this, not <cmocka.h>. */
#ifndef QUERN_TESTS_CMOCKA_COMPAT_H
#define QUERN_TESTS_CMOCKA_COMPAT_H

/* Version 1 needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Version 2 takes this name, which tests give to functions of their own. */
#undef stop

/* Version 2 deprecates the only name that version 1 has for this check. */
#ifdef assert_uint_in_range
#undef assert_in_range
#define assert_in_range assert_uint_in_range
#endif

#endif
