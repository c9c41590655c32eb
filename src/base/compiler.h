/* Everything that compilers spell differently. */
#ifndef BASE_COMPILER_H
#define BASE_COMPILER_H

#include <stdatomic.h>
#include <stdint.h>

/* Two lines, because processors fetch them in adjacent pairs. */
#define CACHE_LINE_BYTES 128

#ifdef _MSC_VER

#include <intrin.h>

#define THREAD_LOCAL __declspec(thread)
#define ALWAYS_INLINE __forceinline
#define NEVER_INLINE __declspec(noinline)
#define LIKELY(condition) (condition)
#define UNLIKELY(condition) (condition)
#define PREFETCH(address) ((void)(address))
#define FRAME_ADDRESS() _AddressOfReturnAddress()
#define PRINTF_LIKE(format_index, first_index)

/* Only 64-bit processors have the 64-bit scans, so each half is scanned by itself. */
static inline unsigned lowest_bit(uint64_t bits) {
    unsigned long index;
    if (!_BitScanForward(&index, (unsigned long)bits)) {
        _BitScanForward(&index, (unsigned long)(bits >> 32));
        index += 32;
    }
    return index;
}

static inline unsigned highest_bit(uint64_t bits) {
    unsigned long index;
    if (_BitScanReverse(&index, (unsigned long)(bits >> 32)))
        index += 32;
    else
        _BitScanReverse(&index, (unsigned long)bits);
    return index;
}

static inline void cpu_relax(void) {
#ifdef _M_ARM64
    __yield();
#else
    _mm_pause();
#endif
}

#else

#ifdef __GLIBC__
/* Spares a shared library a call for each access. Only glibc keeps enough room for such variables
 * in a library that dlopen() loads: FreeBSD keeps 128 bytes, and musl none. In a program, the
 * linker removes the call whatever the model. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define THREAD_LOCAL _Thread_local
#endif
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PREFETCH(address) __builtin_prefetch(address)
#define FRAME_ADDRESS() __builtin_frame_address(0)
#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(format_index, first_index)                                                     \
    __attribute__((format(gnu_printf, format_index, first_index)))
#else
#define PRINTF_LIKE(format_index, first_index)                                                     \
    __attribute__((format(printf, format_index, first_index)))
#endif

static inline unsigned lowest_bit(uint64_t bits) {
    return (unsigned)__builtin_ctzll(bits);
}

static inline unsigned highest_bit(uint64_t bits) {
    return 63 - (unsigned)__builtin_clzll(bits);
}

static inline void cpu_relax(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif

/* ThreadSanitizer cannot see ordering that passes through the kernel. */
#if defined(__SANITIZE_THREAD__)
#define THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define THREAD_SANITIZER
#endif
#endif

#ifdef THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define SANITIZER_RELEASE(address) __tsan_release(address)
#else
#define SANITIZER_RELEASE(address) ((void)(address))
#endif

#if defined(__SANITIZE_ADDRESS__)
#define ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ADDRESS_SANITIZER 1
#endif
#endif

#ifdef ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#define SANITIZER_POISON(address, size) __asan_poison_memory_region(address, size)
#define SANITIZER_UNPOISON(address, size) __asan_unpoison_memory_region(address, size)
#else
#define ADDRESS_SANITIZER 0
#define SANITIZER_POISON(address, size) ((void)(address), (void)(size))
#define SANITIZER_UNPOISON(address, size) ((void)(address), (void)(size))
#endif

#define LOAD_RELAXED(atomic) atomic_load_explicit(atomic, memory_order_relaxed)
#define LOAD_ACQUIRE(atomic) atomic_load_explicit(atomic, memory_order_acquire)
#define STORE_RELAXED(atomic, value) atomic_store_explicit(atomic, value, memory_order_relaxed)
#define STORE_RELEASE(atomic, value) atomic_store_explicit(atomic, value, memory_order_release)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Functions, so that an argument which another thread or the clock changes is read only once. */
#define DEFINE_EXTREMES(type, suffix)                                                              \
    static inline type smaller_##suffix(type a, type b) {                                          \
        return a < b ? a : b;                                                                      \
    }                                                                                              \
    static inline type larger_##suffix(type a, type b) {                                           \
        return a > b ? a : b;                                                                      \
    }
DEFINE_EXTREMES(int, int)
DEFINE_EXTREMES(unsigned, unsigned)
DEFINE_EXTREMES(long, long)
DEFINE_EXTREMES(unsigned long, unsigned_long)
DEFINE_EXTREMES(long long, long_long)
DEFINE_EXTREMES(unsigned long long, unsigned_long_long)
DEFINE_EXTREMES(double, double)

/* clang-format off */
#define EXTREME(which, a, b)                                                                       \
    _Generic((a) + (b),                                                                            \
             int: which##_int, unsigned: which##_unsigned,                                         \
             long: which##_long, unsigned long: which##_unsigned_long,                             \
             long long: which##_long_long, unsigned long long: which##_unsigned_long_long,         \
             double: which##_double)(a, b)
/* clang-format on */
#define SMALLER(a, b) EXTREME(smaller, a, b)
#define LARGER(a, b) EXTREME(larger, a, b)

#endif
