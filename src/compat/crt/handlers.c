/* The C runtime's handlers for a bad argument and for a call of a pure virtual function. */
#include "compat/crt/handlers.h"

#include <quern_port.h>
#include <stdatomic.h>

static _Atomic(_invalid_parameter_handler) on_bad_argument;
static _Atomic(_purecall_handler) on_pure_call;

_invalid_parameter_handler _set_invalid_parameter_handler(_invalid_parameter_handler handler) {
    return atomic_exchange(&on_bad_argument, handler);
}

/* As in a release build, the handler is told nothing of the call. */
errno_t compat_bad_argument(errno_t error) {
    _invalid_parameter_handler handler = on_bad_argument;
    if (handler)
        handler(NULL, NULL, NULL, 0, 0);
    return errno = error;
}

_purecall_handler _set_purecall_handler(_purecall_handler handler) {
    return atomic_exchange(&on_pure_call, handler);
}

void quern_iocp_pure_call(void) {
    _purecall_handler handler = on_pure_call;
    if (handler)
        handler();
    fputs("A pure virtual function was called\n", stderr);
    abort();
}
