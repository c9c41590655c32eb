/* A user's Win32 program: it passes a packet through a completion port, and prints its key. */
#include <winsock2.h>

#include <stdio.h>

#ifndef _WIN32
#include <Windows.h> /* MinGW has its headers in lower case only. */
#endif

int main(void) {
    WSADATA data;
    DWORD bytes = 0;
    ULONG_PTR key = 0;
    OVERLAPPED *overlapped;
    HANDLE port = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, 0);
    if (WSAStartup(MAKEWORD(2, 2), &data) != 0 || !PostQueuedCompletionStatus(port, 0, 42, NULL) ||
        !GetQueuedCompletionStatus(port, &bytes, &key, &overlapped, INFINITE) || !CloseHandle(port))
        return 1;
    printf("key %d\n", (int)key);
    return WSACleanup();
}
