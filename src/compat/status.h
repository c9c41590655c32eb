/* Errors. Inside the layer each is an NTSTATUS, since Win32 and Winsock number one cause apart. */
#ifndef COMPAT_STATUS_H
#define COMPAT_STATUS_H

#include <ntstatus.h>

#include <stdbool.h>
#include <winsock2.h>

/* The status for an error that has the same number in both. */
#define STATUS_OF(error) ((NTSTATUS)(0xC0070000u | (error)))

NTSTATUS compat_from_errno(int error);
NTSTATUS compat_from_quern(int status);
DWORD compat_to_win32(NTSTATUS status);
int compat_to_winsock(NTSTATUS status);
/* For a Win32 or Winsock error. Gives 0 if Quern has no such status. */
int compat_error_to_quern(DWORD error);

/* Sets the last error, and returns FALSE. */
BOOL compat_fail(DWORD error);
/* Sets the last error, and returns NULL. */
void *compat_fail_null(DWORD error);

/* These end a call: TRUE or FALSE for Win32, and 0 or SOCKET_ERROR for Winsock. */
static inline BOOL compat_win32_result(NTSTATUS status) {
    return status == STATUS_SUCCESS || compat_fail(compat_to_win32(status));
}

static inline int compat_winsock_result(NTSTATUS status) {
    if (status == STATUS_SUCCESS)
        return 0;
    WSASetLastError(compat_to_winsock(status));
    return SOCKET_ERROR;
}

#endif
