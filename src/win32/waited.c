#include "win32/waited.h"

/* The lowest bit of the event's handle is what keeps the call from the port. */
DWORD waited_begin(OVERLAPPED *call, uint64_t offset) {
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    *call = (OVERLAPPED){.hEvent = (HANDLE)((uintptr_t)event | 1)};
    call->Offset = (DWORD)offset;
    call->OffsetHigh = (DWORD)(offset >> 32);
    return event ? 0 : GetLastError();
}

DWORD waited_end(OVERLAPPED *call, HANDLE handle, bool succeeded, DWORD *bytes) {
    DWORD error = succeeded ? 0 : GetLastError();
    if (error == ERROR_IO_PENDING)
        error = GetOverlappedResult(handle, call, bytes, TRUE) ? 0 : GetLastError();
    *bytes = (DWORD)call->InternalHigh;
    CloseHandle((HANDLE)((uintptr_t)call->hEvent & ~(uintptr_t)1));
    return error;
}

DWORD waited_transfer(OVERLAPPED *call, HANDLE handle, enum direction direction, quern_slice slice,
                      uint64_t offset, DWORD *bytes) {
    *bytes = 0;
    DWORD error = waited_begin(call, offset), size = (DWORD)slice.size;
    if (error != 0)
        return error;
    bool succeeded = direction == DIRECTION_IN ? ReadFile(handle, slice.data, size, bytes, call)
                                               : WriteFile(handle, slice.data, size, bytes, call);
    return waited_end(call, handle, succeeded, bytes);
}
