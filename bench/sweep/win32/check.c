#include "check.h"

#include "bench.h"

#include <windows.h>

void win32_check(bool succeeded, const char *what) {
    if (!succeeded)
        bench_fail("%s: error %lu", what, (unsigned long)GetLastError());
}

void win32_check_started(bool succeeded, const char *what) {
    win32_check(succeeded || GetLastError() == ERROR_IO_PENDING, what);
}
