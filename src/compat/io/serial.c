/* The calls for serial ports, which no handle is. */
#include "compat/handle.h"

static BOOL refuse(HANDLE handle) {
    struct object *object = compat_handle_get(handle, KINDS_CHANNEL);
    DWORD error = object ? ERROR_INVALID_FUNCTION : ERROR_INVALID_HANDLE;
    compat_release(object);
    return compat_fail(error);
}

BOOL GetCommState(HANDLE port, LPDCB state) {
    (void)state;
    return refuse(port);
}

BOOL SetCommState(HANDLE port, LPDCB state) {
    (void)state;
    return refuse(port);
}

BOOL SetCommTimeouts(HANDLE port, LPCOMMTIMEOUTS timeouts) {
    (void)timeouts;
    return refuse(port);
}
