#include "chains.h"

#include "check.h"

#include <windows.h>

enum {
    PACKETS = 64
};

_Static_assert(sizeof(OVERLAPPED) <= sizeof(win32_transfer), "an OVERLAPPED must fit");

static HANDLE port, file = INVALID_HANDLE_VALUE;

void win32_open_port(const char *path) {
    if (path) {
        file = CreateFileA(path, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                           NULL, OPEN_EXISTING, FILE_FLAG_OVERLAPPED, NULL);
        win32_check(file != INVALID_HANDLE_VALUE, "CreateFile");
    }
    port = CreateIoCompletionPort(file, NULL, 0, 0);
    win32_check(port != NULL, "CreateIoCompletionPort");
}

void win32_post(void *pointer, size_t bytes) {
    win32_check(PostQueuedCompletionStatus(port, (DWORD)bytes, 0, pointer),
                "PostQueuedCompletionStatus");
}

void win32_start_transfer(win32_transfer *transfer, bool reads, void *data, size_t size,
                          size_t offset) {
    OVERLAPPED *overlapped = (OVERLAPPED *)transfer;
    *overlapped = (OVERLAPPED){.Offset = (DWORD)offset};
    win32_check_started(reads ? ReadFile(file, data, (DWORD)size, NULL, overlapped)
                              : WriteFile(file, data, (DWORD)size, NULL, overlapped),
                        "a transfer");
}

void win32_pump(void (*take)(void *pointer, size_t bytes)) {
    OVERLAPPED_ENTRY entries[PACKETS];
    ULONG count;
    win32_check(GetQueuedCompletionStatusEx(port, entries, PACKETS, &count, INFINITE, FALSE),
                "GetQueuedCompletionStatusEx");
    for (ULONG i = 0; i < count; i++)
        take(entries[i].lpOverlapped, entries[i].dwNumberOfBytesTransferred);
}
