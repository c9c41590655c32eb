/* Locks, condition variables and the Interlocked calls. */
#include "harness.h"

enum {
    THREADS = 4,
    ROUNDS = 2000
};

struct shared {
    CRITICAL_SECTION section;
    SRWLOCK lock;
    CONDITION_VARIABLE changed;
    LONG under_section, under_lock, turn;
    volatile LONG interlocked;
};

static struct shared *new_shared(void) {
    struct shared *shared = NEW(struct shared);
    assert_succeeds(InitializeCriticalSectionAndSpinCount(&shared->section, 100));
    InitializeSRWLock(&shared->lock);
    InitializeConditionVariable(&shared->changed);
    return shared;
}

static void run_together(LPTHREAD_START_ROUTINE function, struct shared *shared) {
    HANDLE threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(function, shared);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(join(threads[i]), 0);
}

/* Lets others run half-way, so that a lock that does not exclude loses counts. */
static void add_slowly(LONG *counter, int round) {
    LONG before = *counter;
    if (round % 500 == 0)
        Sleep(1);
    *counter = before + 1;
}

static DWORD WINAPI count_each_way(void *argument) {
    struct shared *shared = argument;
    for (int round = 0; round < ROUNDS; round++) {
        EnterCriticalSection(&shared->section);
        add_slowly(&shared->under_section, round);
        LeaveCriticalSection(&shared->section);
        AcquireSRWLockExclusive(&shared->lock);
        add_slowly(&shared->under_lock, round);
        ReleaseSRWLockExclusive(&shared->lock);
        InterlockedIncrement(&shared->interlocked);
    }
    return 0;
}

TEST(locks_and_interlocked_calls_lose_no_update) {
    struct shared *shared = new_shared();
    run_together(count_each_way, shared);
    assert_int_equal(shared->under_section, THREADS * ROUNDS);
    assert_int_equal(shared->under_lock, THREADS * ROUNDS);
    assert_int_equal(shared->interlocked, THREADS * ROUNDS);
    DeleteCriticalSection(&shared->section);
}

static DWORD WINAPI try_section(void *section) {
    if (!TryEnterCriticalSection(section))
        return FALSE;
    LeaveCriticalSection(section);
    return TRUE;
}

TEST(a_critical_section_is_recursive) {
    CRITICAL_SECTION *section = NEW(CRITICAL_SECTION);
    InitializeCriticalSection(section);
    EnterCriticalSection(section);
    assert_true(TryEnterCriticalSection(section));
    LeaveCriticalSection(section);
    assert_false(join(start_thread(try_section, section)));
    LeaveCriticalSection(section);
    assert_true(join(start_thread(try_section, section)));
    DeleteCriticalSection(section);
}

enum {
    CAN_SHARE = 1,
    CAN_OWN = 2
};

static DWORD WINAPI try_both_modes(void *lock) {
    DWORD possible = 0;
    if (TryAcquireSRWLockShared(lock)) {
        possible |= CAN_SHARE;
        ReleaseSRWLockShared(lock);
    }
    if (TryAcquireSRWLockExclusive(lock)) {
        possible |= CAN_OWN;
        ReleaseSRWLockExclusive(lock);
    }
    return possible;
}

TEST(a_slim_lock_admits_many_readers_or_one_writer) {
    static SRWLOCK lock = SRWLOCK_INIT;
    AcquireSRWLockShared(&lock);
    assert_int_equal(join(start_thread(try_both_modes, &lock)), CAN_SHARE);
    ReleaseSRWLockShared(&lock);
    AcquireSRWLockExclusive(&lock);
    assert_int_equal(join(start_thread(try_both_modes, &lock)), 0);
    ReleaseSRWLockExclusive(&lock);
    assert_int_equal(join(start_thread(try_both_modes, &lock)), CAN_SHARE | CAN_OWN);
}

static DWORD WINAPI take_turns(void *argument) {
    struct shared *shared = argument;
    LONG place = InterlockedIncrement(&shared->interlocked) - 1;
    DWORD error = 0;
    EnterCriticalSection(&shared->section);
    for (LONG turn = place; turn < 10 * THREADS; turn += THREADS) {
        while (!error && shared->turn != turn)
            error =
                ERROR_OF(SleepConditionVariableCS(&shared->changed, &shared->section, PATIENCE_MS));
        shared->turn++;
        WakeAllConditionVariable(&shared->changed);
    }
    LeaveCriticalSection(&shared->section);
    return error;
}

TEST(a_condition_variable_passes_a_turn_around) {
    struct shared *shared = new_shared();
    run_together(take_turns, shared);
    assert_int_equal(shared->turn, 10 * THREADS);
    DeleteCriticalSection(&shared->section);
}

static DWORD WINAPI give_turn(void *argument) {
    struct shared *shared = argument;
    AcquireSRWLockExclusive(&shared->lock);
    shared->turn = 1;
    ReleaseSRWLockExclusive(&shared->lock);
    WakeConditionVariable(&shared->changed);
    return 0;
}

TEST(a_condition_variable_times_out_or_wakes_with_its_slim_lock_held) {
    struct shared *shared = new_shared();
    const ULONG mode = CONDITION_VARIABLE_LOCKMODE_SHARED;
    AcquireSRWLockShared(&shared->lock);
    assert_fails(SleepConditionVariableSRW(&shared->changed, &shared->lock, 1, mode),
                 ERROR_TIMEOUT);
    HANDLE thread = start_thread(give_turn, shared);
    while (shared->turn == 0)
        assert_succeeds(
            SleepConditionVariableSRW(&shared->changed, &shared->lock, PATIENCE_MS, mode));
    assert_int_equal(join(thread), 0);
    assert_int_equal(join(start_thread(try_both_modes, &shared->lock)), CAN_SHARE);
    ReleaseSRWLockShared(&shared->lock);
    DeleteCriticalSection(&shared->section);
}

TEST(interlocked_calls_return_the_documented_value) {
    volatile LONG value = 5;
    assert_int_equal(InterlockedIncrement(&value), 6);
    assert_int_equal(InterlockedDecrement(&value), 5);
    assert_int_equal(InterlockedExchangeAdd(&value, 10), 5);
    assert_int_equal(InterlockedExchange(&value, 12), 15);
    assert_int_equal(InterlockedCompareExchange(&value, 1, 99), 12);
    assert_int_equal(InterlockedCompareExchange(&value, 6, 12), 12);
    assert_int_equal(InterlockedOr(&value, 1), 6);
    assert_int_equal(InterlockedAnd(&value, 5), 7);
    assert_int_equal(value, 5);

    volatile LONG64 wide = MAXDWORD;
    assert_int_equal(InterlockedIncrement64(&wide), (LONG64)1 << 32);
    char places[2];
    PVOID volatile pointer = NULL;
    assert_null(InterlockedExchangePointer(&pointer, places));
    assert_ptr_equal(InterlockedCompareExchangePointer(&pointer, places + 1, places), places);
    assert_ptr_equal(pointer, places + 1);
}
