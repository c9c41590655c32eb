/* Checking the results of Win32 calls. */
#ifndef BENCH_WIN32_CHECK_H
#define BENCH_WIN32_CHECK_H

#include <stdbool.h>

/* Each fails with the thread's last error, naming `what`, unless the call succeeded. */
void win32_check(bool succeeded, const char *what);
/* For an overlapped call, which may also be pending. */
void win32_check_started(bool succeeded, const char *what);

#endif
