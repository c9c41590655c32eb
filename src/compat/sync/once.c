/* One-time initialisation. As on Windows, the two low bits of an INIT_ONCE hold its state, and the
 * rest its result. */
#include "compat/status.h"

enum {
    FRESH,
    RUNNING,
    DONE,
    RUNNING_IN_PARALLEL,
    STATE_BITS = 3
};

void InitOnceInitialize(PINIT_ONCE once) {
    once->Ptr = NULL;
}

static bool change(PINIT_ONCE once, uintptr_t from, uintptr_t to) {
    return InterlockedCompareExchangePointer(&once->Ptr, (PVOID)to, (PVOID)from) == (PVOID)from;
}

BOOL InitOnceBeginInitialize(LPINIT_ONCE once, DWORD flags, PBOOL pending, LPVOID *result) {
    if (flags != 0 && flags != INIT_ONCE_CHECK_ONLY && flags != INIT_ONCE_ASYNC)
        return compat_fail(ERROR_INVALID_PARAMETER);
    uintptr_t running = flags == INIT_ONCE_ASYNC ? RUNNING_IN_PARALLEL : RUNNING;
    for (;;) {
        /* Pairs with the change in InitOnceComplete. */
        uintptr_t value = (uintptr_t)__atomic_load_n(&once->Ptr, __ATOMIC_ACQUIRE);
        if ((value & STATE_BITS) == DONE) {
            if (result)
                *result = (PVOID)(value - DONE);
            *pending = FALSE;
            return TRUE;
        }
        if (flags == INIT_ONCE_CHECK_ONLY)
            return compat_fail(ERROR_GEN_FAILURE);
        if (value != FRESH && value != running)
            return compat_fail(ERROR_INVALID_PARAMETER);
        if (value == RUNNING)
            WaitOnAddress(&once->Ptr, &value, sizeof value, INFINITE);
        else if (change(once, value, running))
            return *pending = TRUE;
    }
}

BOOL InitOnceComplete(LPINIT_ONCE once, DWORD flags, LPVOID result) {
    bool failed = flags == INIT_ONCE_INIT_FAILED;
    if ((flags != 0 && flags != INIT_ONCE_ASYNC && !failed) || ((uintptr_t)result & STATE_BITS) ||
        (failed && result))
        return compat_fail(ERROR_INVALID_PARAMETER);
    uintptr_t running = flags == INIT_ONCE_ASYNC ? RUNNING_IN_PARALLEL : RUNNING;
    if (change(once, running, failed ? FRESH : (uintptr_t)result | DONE)) {
        WakeByAddressAll(&once->Ptr);
        return TRUE;
    }
    bool other_way = running == RUNNING && (uintptr_t)__atomic_load_n(
                                               &once->Ptr, __ATOMIC_RELAXED) == RUNNING_IN_PARALLEL;
    return compat_fail(other_way ? ERROR_INVALID_PARAMETER : ERROR_GEN_FAILURE);
}

BOOL InitOnceExecuteOnce(PINIT_ONCE once, PINIT_ONCE_FN function, PVOID argument, LPVOID *result) {
    BOOL pending = FALSE;
    if (!InitOnceBeginInitialize(once, 0, &pending, result))
        return FALSE;
    if (!pending)
        return TRUE;
    if (function(once, argument, result) && InitOnceComplete(once, 0, result ? *result : NULL))
        return TRUE;
    InitOnceComplete(once, INIT_ONCE_INIT_FAILED, NULL);
    return FALSE;
}
