/* Interlocked lists. Each has a spin lock: a lock-free pop may read an entry that has been freed,
 * which Windows survives only because its kernel knows the instruction. */
#include <interlockedapi.h>
#include <sched.h>

static void lock(PSLIST_HEADER list) {
    /* Pairs with unlock(). */
    while (__atomic_exchange_n(&list->locked, TRUE, __ATOMIC_ACQUIRE))
        sched_yield();
}

static void unlock(PSLIST_HEADER list, PSLIST_ENTRY first, ULONG depth) {
    list->first = first;
    __atomic_store_n(&list->depth, (USHORT)depth, __ATOMIC_RELAXED);
    __atomic_store_n(&list->locked, FALSE, __ATOMIC_RELEASE);
}

void InitializeSListHead(PSLIST_HEADER list) {
    *list = (SLIST_HEADER){0};
}

PSLIST_ENTRY InterlockedPushListSListEx(PSLIST_HEADER list, PSLIST_ENTRY first, PSLIST_ENTRY last,
                                        ULONG count) {
    lock(list);
    PSLIST_ENTRY previous = last->Next = list->first;
    unlock(list, first, list->depth + count);
    return previous;
}

PSLIST_ENTRY InterlockedPushEntrySList(PSLIST_HEADER list, PSLIST_ENTRY entry) {
    return InterlockedPushListSListEx(list, entry, entry, 1);
}

PSLIST_ENTRY InterlockedPopEntrySList(PSLIST_HEADER list) {
    lock(list);
    PSLIST_ENTRY first = list->first;
    unlock(list, first ? first->Next : NULL, first ? list->depth - 1u : 0);
    return first;
}

PSLIST_ENTRY InterlockedFlushSList(PSLIST_HEADER list) {
    lock(list);
    PSLIST_ENTRY first = list->first;
    unlock(list, NULL, 0);
    return first;
}

USHORT QueryDepthSList(PSLIST_HEADER list) {
    return __atomic_load_n(&list->depth, __ATOMIC_RELAXED);
}
