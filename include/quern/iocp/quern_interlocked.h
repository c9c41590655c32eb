/* The Interlocked calls, and the other intrinsics of Microsoft's compiler. */
#ifndef QUERN_IOCP_QUERN_INTERLOCKED_H
#define QUERN_IOCP_QUERN_INTERLOCKED_H

#include "quern_widths.h"

/* These take the width of their target, since programs use `long` and `LONG` alike. */
#define QUERN_IOCP_ATOMIC(operation, target, value)                                                \
    __atomic_##operation(QUERN_IOCP_TARGET(target), (value), __ATOMIC_SEQ_CST)
#define InterlockedIncrement(target) QUERN_IOCP_ATOMIC(add_fetch, target, 1)
#define InterlockedDecrement(target) QUERN_IOCP_ATOMIC(sub_fetch, target, 1)
#define InterlockedAdd(target, value) QUERN_IOCP_ATOMIC(add_fetch, target, value)
#define InterlockedExchangeAdd(target, value) QUERN_IOCP_ATOMIC(fetch_add, target, value)
#define InterlockedExchangeSubtract(target, value) QUERN_IOCP_ATOMIC(fetch_sub, target, value)
#define InterlockedAnd(target, value) QUERN_IOCP_ATOMIC(fetch_and, target, value)
#define InterlockedOr(target, value) QUERN_IOCP_ATOMIC(fetch_or, target, value)
#define InterlockedXor(target, value) QUERN_IOCP_ATOMIC(fetch_xor, target, value)
#define InterlockedExchange(target, value) QUERN_IOCP_ATOMIC(exchange_n, target, value)
#define InterlockedCompareExchange(target, value, expected)                                        \
    __sync_val_compare_and_swap(QUERN_IOCP_TARGET(target), (expected), (value))

static inline void *InterlockedExchangePointer(void *volatile *target, void *value) {
    return __atomic_exchange_n(target, value, __ATOMIC_SEQ_CST);
}

static inline void *InterlockedCompareExchangePointer(void *volatile *target, void *value,
                                                      void *expected) {
    return __sync_val_compare_and_swap(target, expected, value);
}

#define _InterlockedIncrement InterlockedIncrement
#define InterlockedIncrement16 InterlockedIncrement
#define _InterlockedIncrement16 InterlockedIncrement
#define InterlockedIncrement64 InterlockedIncrement
#define _InterlockedIncrement64 InterlockedIncrement
#define _InterlockedDecrement InterlockedDecrement
#define InterlockedDecrement16 InterlockedDecrement
#define _InterlockedDecrement16 InterlockedDecrement
#define InterlockedDecrement64 InterlockedDecrement
#define _InterlockedDecrement64 InterlockedDecrement
#define _InterlockedAdd InterlockedAdd
#define InterlockedAdd64 InterlockedAdd
#define _InterlockedAdd64 InterlockedAdd
#define _InterlockedExchangeAdd InterlockedExchangeAdd
#define InterlockedExchangeAdd64 InterlockedExchangeAdd
#define _InterlockedExchangeAdd64 InterlockedExchangeAdd
#define _InterlockedAnd InterlockedAnd
#define InterlockedAnd64 InterlockedAnd
#define _InterlockedAnd64 InterlockedAnd
#define _InterlockedOr InterlockedOr
#define InterlockedOr64 InterlockedOr
#define _InterlockedOr64 InterlockedOr
#define _InterlockedXor InterlockedXor
#define InterlockedXor64 InterlockedXor
#define _InterlockedXor64 InterlockedXor
#define _InterlockedExchange InterlockedExchange
#define InterlockedExchange8 InterlockedExchange
#define _InterlockedExchange8 InterlockedExchange
#define InterlockedExchange16 InterlockedExchange
#define _InterlockedExchange16 InterlockedExchange
#define InterlockedExchange64 InterlockedExchange
#define _InterlockedExchange64 InterlockedExchange
#define _InterlockedCompareExchange InterlockedCompareExchange
#define InterlockedCompareExchange16 InterlockedCompareExchange
#define _InterlockedCompareExchange16 InterlockedCompareExchange
#define InterlockedCompareExchange64 InterlockedCompareExchange
#define _InterlockedCompareExchange64 InterlockedCompareExchange
#define _InterlockedExchangePointer InterlockedExchangePointer
#define _InterlockedCompareExchangePointer InterlockedCompareExchangePointer

#ifdef __x86_64__
/* `target` is aligned to 16 bytes. `expected` is left with what was there. */
static inline unsigned char InterlockedCompareExchange128(volatile __int64 *target, __int64 high,
                                                          __int64 low, __int64 *expected) {
    unsigned char exchanged;
    __asm__ __volatile__("lock cmpxchg16b (%3); sete %0"
                         : "=q"(exchanged), "+a"(expected[0]), "+d"(expected[1])
                         : "r"(target), "b"(low), "c"(high)
                         : "memory", "cc");
    return exchanged;
}
#define _InterlockedCompareExchange128 InterlockedCompareExchange128
#endif

#define MemoryBarrier() __sync_synchronize()
#define _ReadWriteBarrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define _ReadBarrier _ReadWriteBarrier
#define _WriteBarrier _ReadWriteBarrier
#define YieldProcessor _ReadWriteBarrier
#define _ReturnAddress() __builtin_return_address(0)
#define _byteswap_ushort __builtin_bswap16
#define _byteswap_ulong __builtin_bswap32
#define _byteswap_uint64 __builtin_bswap64
#define __popcnt(bits) ((unsigned)__builtin_popcount(bits))
#define __popcnt64(bits) ((uint64_t)__builtin_popcountll(bits))

static inline unsigned char quern_iocp_scan_bits(unsigned *index, uint64_t bits, int reverse) {
    if (bits != 0)
        *index = (unsigned)(reverse ? 63 - __builtin_clzll(bits) : __builtin_ctzll(bits));
    return bits != 0;
}

#ifdef __cplusplus
#define QUERN_IOCP_INDEX(index) quern_iocp_dword_pointer(index).pointer
#else
#define QUERN_IOCP_INDEX QUERN_IOCP_DWORD
#endif
#define _BitScanForward64(index, bits) quern_iocp_scan_bits(QUERN_IOCP_INDEX(index), bits, 0)
#define _BitScanReverse64(index, bits) quern_iocp_scan_bits(QUERN_IOCP_INDEX(index), bits, 1)
#define _BitScanForward(index, bits) _BitScanForward64(index, (uint32_t)(bits))
#define _BitScanReverse(index, bits) _BitScanReverse64(index, (uint32_t)(bits))

#endif
