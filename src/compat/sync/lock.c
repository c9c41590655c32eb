/* Critical sections, slim locks, condition variables and waits on an address. A thread that has to
 * wait for one gives up its slot in a port. */
#include "compat/sync/wait.h"

#include "base/compiler.h"

BOOL InitializeCriticalSectionAndSpinCount(LPCRITICAL_SECTION section, DWORD spins) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    int error = pthread_mutex_init(&section->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    section->SpinCount = spins & 0xFFFFFF; /* The rest were once flags. */
    return error == 0 || compat_fail(ERROR_NOT_ENOUGH_MEMORY);
}

BOOL InitializeCriticalSectionEx(LPCRITICAL_SECTION section, DWORD spins, DWORD flags) {
    return flags & ~(DWORD)CRITICAL_SECTION_NO_DEBUG_INFO
               ? compat_fail(ERROR_INVALID_PARAMETER)
               : InitializeCriticalSectionAndSpinCount(section, spins);
}

DWORD SetCriticalSectionSpinCount(LPCRITICAL_SECTION section, DWORD spins) {
    return __atomic_exchange_n(&section->SpinCount, spins & 0xFFFFFF, __ATOMIC_RELAXED);
}

void InitializeCriticalSection(LPCRITICAL_SECTION section) {
    InitializeCriticalSectionAndSpinCount(section, 100);
}

BOOL TryEnterCriticalSection(LPCRITICAL_SECTION section) {
    return pthread_mutex_trylock(&section->mutex) == 0;
}

void EnterCriticalSection(LPCRITICAL_SECTION section) {
    for (DWORD tries = 0; tries <= __atomic_load_n(&section->SpinCount, __ATOMIC_RELAXED); tries++)
        if (TryEnterCriticalSection(section))
            return;
    quern_port_block_begin();
    pthread_mutex_lock(&section->mutex);
    quern_port_block_end();
}

void LeaveCriticalSection(LPCRITICAL_SECTION section) {
    pthread_mutex_unlock(&section->mutex);
}

void DeleteCriticalSection(LPCRITICAL_SECTION section) {
    pthread_mutex_destroy(&section->mutex);
}

void InitializeSRWLock(PSRWLOCK lock) {
    *lock = (SRWLOCK)SRWLOCK_INIT;
}

BOOLEAN TryAcquireSRWLockExclusive(PSRWLOCK lock) {
    return pthread_rwlock_trywrlock(&lock->lock) == 0;
}

BOOLEAN TryAcquireSRWLockShared(PSRWLOCK lock) {
    return !__atomic_load_n(&lock->gate_closed, __ATOMIC_RELAXED) &&
           pthread_rwlock_tryrdlock(&lock->lock) == 0;
}

/* Whoever waits keeps new readers out meanwhile; otherwise they could starve a writer. */
static void acquire(PSRWLOCK lock, bool shared) {
    if (shared ? TryAcquireSRWLockShared(lock) : TryAcquireSRWLockExclusive(lock))
        return;
    quern_port_block_begin();
    pthread_mutex_lock(&lock->gate);
    __atomic_store_n(&lock->gate_closed, !shared, __ATOMIC_RELAXED);
    (shared ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&lock->lock);
    __atomic_store_n(&lock->gate_closed, false, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock->gate);
    quern_port_block_end();
}

void AcquireSRWLockExclusive(PSRWLOCK lock) {
    acquire(lock, false);
}

void AcquireSRWLockShared(PSRWLOCK lock) {
    acquire(lock, true);
}

void ReleaseSRWLockExclusive(PSRWLOCK lock) {
    pthread_rwlock_unlock(&lock->lock);
}

void ReleaseSRWLockShared(PSRWLOCK lock) {
    pthread_rwlock_unlock(&lock->lock);
}

/* A condition variable points to the oldest of a ring of these, guarded by guard_of(). */
struct sleeper {
    struct link link;
    struct thread *thread;
    const volatile void *address; /* NULL on a condition variable. */
    bool woken;
};

/* It has no room for a lock of its own, and is never destroyed. */
static pthread_mutex_t *guard_of(PCONDITION_VARIABLE condition) {
    enum {
        GUARDS = 251
    };
    static struct {
        _Alignas(CACHE_LINE_BYTES) pthread_mutex_t lock;
    } guards[] = {[0 ... GUARDS - 1] = {PTHREAD_MUTEX_INITIALIZER}};
    return &guards[(uintptr_t)condition % GUARDS].lock;
}

void InitializeConditionVariable(PCONDITION_VARIABLE condition) {
    condition->Ptr = NULL;
}

static void remove_sleeper(PCONDITION_VARIABLE condition, struct sleeper *sleeper) {
    if (condition->Ptr == sleeper)
        condition->Ptr = list_is_empty(&sleeper->link) ? NULL : sleeper->link.next;
    link_remove(&sleeper->link);
}

static void add_sleeper(PCONDITION_VARIABLE condition, struct sleeper *sleeper) {
    list_init(&sleeper->link);
    if (condition->Ptr)
        list_append(condition->Ptr, &sleeper->link);
    else
        condition->Ptr = sleeper;
}

/* With the guard. Returns whether it was woken; either way it has left the ring. */
static bool await_wake(PCONDITION_VARIABLE condition, struct sleeper *sleeper,
                       uint64_t deadline_ns) {
    while (!sleeper->woken &&
           compat_sleep_until(&sleeper->thread->wake, guard_of(condition), deadline_ns)) {
    }
    if (!sleeper->woken)
        remove_sleeper(condition, sleeper);
    return sleeper->woken;
}

/* Gives up `section` or else `lock`, sleeps, and takes it again. */
static BOOL sleep_on(PCONDITION_VARIABLE condition, PCRITICAL_SECTION section, PSRWLOCK lock,
                     bool shared, DWORD timeout_ms) {
    struct sleeper sleeper = {.thread = compat_thread()};
    uint64_t deadline_ns = compat_deadline(timeout_ms);
    if (!sleeper.thread)
        return FALSE;
    pthread_mutex_t *guard = guard_of(condition);
    pthread_mutex_lock(guard);
    add_sleeper(condition, &sleeper);
    if (section)
        LeaveCriticalSection(section);
    else
        pthread_rwlock_unlock(&lock->lock);
    await_wake(condition, &sleeper, deadline_ns);
    pthread_mutex_unlock(guard);
    if (section)
        EnterCriticalSection(section);
    else
        acquire(lock, shared);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it has left the ring. */
    return sleeper.woken || compat_fail(ERROR_TIMEOUT);
}

BOOL SleepConditionVariableCS(PCONDITION_VARIABLE condition, PCRITICAL_SECTION section,
                              DWORD timeout_ms) {
    return section ? sleep_on(condition, section, NULL, false, timeout_ms)
                   : compat_fail(ERROR_INVALID_PARAMETER);
}

BOOL SleepConditionVariableSRW(PCONDITION_VARIABLE condition, PSRWLOCK lock, DWORD timeout_ms,
                               ULONG flags) {
    if (flags & ~(ULONG)CONDITION_VARIABLE_LOCKMODE_SHARED)
        return compat_fail(ERROR_INVALID_PARAMETER);
    return sleep_on(condition, NULL, lock, flags != 0, timeout_ms);
}

static void wake(PCONDITION_VARIABLE condition, const void *address, size_t most) {
    pthread_mutex_t *guard = guard_of(condition);
    pthread_mutex_lock(guard);
    struct sleeper *next = condition->Ptr;
    const struct link *last = next ? next->link.previous : NULL;
    while (next && most > 0) {
        struct sleeper *sleeper = next;
        next = &sleeper->link == last ? NULL : (struct sleeper *)sleeper->link.next;
        if (sleeper->address != address)
            continue;
        most--;
        remove_sleeper(condition, sleeper);
        sleeper->woken = true;
        uv_cond_signal(&sleeper->thread->wake);
    }
    pthread_mutex_unlock(guard);
}

void WakeConditionVariable(PCONDITION_VARIABLE condition) {
    wake(condition, NULL, 1);
}

void WakeAllConditionVariable(PCONDITION_VARIABLE condition) {
    wake(condition, NULL, SIZE_MAX);
}

/* Addresses share these. */
static PCONDITION_VARIABLE ring_of(const volatile void *address) {
    static CONDITION_VARIABLE rings[251];
    return &rings[(uintptr_t)address % ARRAYSIZE(rings)];
}

static bool still_holds(const volatile void *address, const void *value, size_t size) {
#define HOLDS(type)                                                                                \
    (memcmp(&(type){__atomic_load_n((const volatile type *)address, __ATOMIC_SEQ_CST)}, value,     \
            sizeof(type)) == 0)
    return size == 1   ? HOLDS(uint8_t)
           : size == 2 ? HOLDS(uint16_t)
           : size == 4 ? HOLDS(uint32_t)
                       : HOLDS(uint64_t);
}

BOOL WaitOnAddress(volatile void *address, PVOID unwanted, SIZE_T size, DWORD timeout_ms) {
    if (size != 1 && size != 2 && size != 4 && size != 8)
        return compat_fail(ERROR_INVALID_PARAMETER);
    struct sleeper sleeper = {.thread = compat_thread(), .address = address};
    uint64_t deadline_ns = compat_deadline(timeout_ms);
    if (!sleeper.thread)
        return FALSE;
    PCONDITION_VARIABLE ring = ring_of(address);
    pthread_mutex_lock(guard_of(ring));
    bool woken = !still_holds(address, unwanted, size);
    if (!woken) {
        add_sleeper(ring, &sleeper);
        woken = await_wake(ring, &sleeper, deadline_ns);
    }
    pthread_mutex_unlock(guard_of(ring));
    return woken || compat_fail(ERROR_TIMEOUT);
}

void WakeByAddressSingle(PVOID address) {
    wake(ring_of(address), address, 1);
}

void WakeByAddressAll(PVOID address) {
    wake(ring_of(address), address, SIZE_MAX);
}
