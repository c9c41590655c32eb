/* Critical sections, slim locks, condition variables and waits on an address. A thread that has to
 * wait for one gives up its slot in a port. */
#include "compat/sync/wait.h"

#include "base/compiler.h"

enum {
    BUCKETS = 251
};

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

/* A condition variable has no room for a lock of its own, and is never destroyed. So only its
 * address counts, and addresses share these. */
struct bucket {
    _Alignas(CACHE_LINE_BYTES) pthread_mutex_t lock;
    struct link sleepers; /* The oldest first. */
};

static struct bucket *lock_bucket(const volatile void *address) {
    static struct bucket buckets[] = {[0 ... BUCKETS - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};
    struct bucket *bucket = &buckets[(uintptr_t)address % BUCKETS];
    pthread_mutex_lock(&bucket->lock);
    if (!link_is_listed(&bucket->sleepers))
        list_init(&bucket->sleepers);
    return bucket;
}

/* With the bucket's lock, once compat_thread() has succeeded. Returns whether it was woken. */
static bool await_wake(struct bucket *bucket, const volatile void *address, DWORD timeout_ms) {
    struct thread *self = compat_thread();
    uint64_t deadline_ns = compat_deadline(timeout_ms);
    self->awaited_address = address;
    list_append(&bucket->sleepers, &self->in_sleepers);
    while (link_is_listed(&self->in_sleepers)) {
        if (!compat_sleep_until(&self->wake, &bucket->lock, deadline_ns)) {
            link_remove(&self->in_sleepers);
            return false;
        }
    }
    return true;
}

static void wake(const void *address, bool all) {
    struct bucket *bucket = lock_bucket(address);
    FOR_EACH_IN_LIST(struct thread, thread, &bucket->sleepers, in_sleepers) {
        if (thread->awaited_address != address)
            continue;
        link_remove(&thread->in_sleepers);
        uv_cond_signal(&thread->wake);
        if (!all)
            break;
    }
    pthread_mutex_unlock(&bucket->lock);
}

void InitializeConditionVariable(PCONDITION_VARIABLE condition) {
    condition->Ptr = NULL;
}

/* Gives up `section` or else `lock`, sleeps, and takes it again. */
static BOOL sleep_on(PCONDITION_VARIABLE condition, PCRITICAL_SECTION section, PSRWLOCK lock,
                     bool shared, DWORD timeout_ms) {
    if (!compat_thread())
        return FALSE;
    struct bucket *bucket = lock_bucket(condition);
    if (section)
        LeaveCriticalSection(section);
    else
        pthread_rwlock_unlock(&lock->lock);
    bool woken = await_wake(bucket, condition, timeout_ms);
    pthread_mutex_unlock(&bucket->lock);
    if (section)
        EnterCriticalSection(section);
    else
        acquire(lock, shared);
    return woken || compat_fail(ERROR_TIMEOUT);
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

void WakeConditionVariable(PCONDITION_VARIABLE condition) {
    wake(condition, false);
}

void WakeAllConditionVariable(PCONDITION_VARIABLE condition) {
    wake(condition, true);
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
    if (!compat_thread())
        return FALSE;
    struct bucket *bucket = lock_bucket(address);
    bool woken = !still_holds(address, unwanted, size) || await_wake(bucket, address, timeout_ms);
    pthread_mutex_unlock(&bucket->lock);
    return woken || compat_fail(ERROR_TIMEOUT);
}

void WakeByAddressSingle(PVOID address) {
    wake(address, false);
}

void WakeByAddressAll(PVOID address) {
    wake(address, true);
}
