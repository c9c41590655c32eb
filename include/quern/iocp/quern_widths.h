/* Pointers whose target has another width here than on Windows.
 *
 * quern-port makes a program's `long` 32 bits. In a program that is compiled as it stands, a `long`
 * may have 64. A pointer to a real `unsigned long` then still stands for a `DWORD *`, but a cast
 * that makes such a pointer from a narrower variable is refused, since the call would overwrite the
 * variable's neighbour. */
#ifndef QUERN_IOCP_WIDTHS_H
#define QUERN_IOCP_WIDTHS_H

#include "quern_base.h"

#define QUERN_IOCP_TOO_NARROW                                                                      \
    "this variable is narrower than the type that it is passed as: `long` and completion keys "    \
    "have 64 bits here. Use LONG, DWORD or ULONG_PTR, or build with quern-port"

EXTERN_C void quern_iocp_too_narrow(void) __attribute__((error(QUERN_IOCP_TOO_NARROW)));

/* Fails to compile if the compiler can see that fewer than `size` bytes are at `pointer`. It does
 * not evaluate `pointer`. A program from quern-port has Windows's widths, and does as it did there.
 */
#ifdef QUERN_PORT
#define QUERN_IOCP_REQUIRE_SIZE(pointer, size) ((void)0)
#else
#define QUERN_IOCP_REQUIRE_SIZE(pointer, size)                                                     \
    (__builtin_constant_p(__builtin_object_size((const void *)(pointer), 1)) &&                    \
             __builtin_object_size((const void *)(pointer), 1) < (size)                            \
         ? quern_iocp_too_narrow()                                                                 \
         : (void)0)
#endif

/* Inside a function, each compiler has its own means. Clang passes the size of the object along, so
 * a narrow one is simply treated as such. GCC compares the object with the parameter of the
 * function below, and names that function in its error. */
#pragma GCC diagnostic push
#ifdef __clang__
#define QUERN_IOCP_WITH_SIZE __attribute__((pass_object_size(1)))
#define QUERN_IOCP_IS_NARROW(pointer) (__builtin_object_size(pointer, 1) < sizeof(long))
#else
#pragma GCC diagnostic error "-Wstringop-overflow"
#define QUERN_IOCP_WITH_SIZE
#define QUERN_IOCP_IS_NARROW(pointer) 0
__attribute__((access(write_only, 1), noinline))
#endif
__attribute__((unused)) static void quern_iocp_long_has_64_bits_so_use_quern_port(long *pointer) {
    __asm__ __volatile__("" : : "r"(pointer));
}

static __forceinline void quern_iocp_check_long(volatile void *pointer) {
#ifdef QUERN_PORT
    (void)pointer;
#else
    quern_iocp_long_has_64_bits_so_use_quern_port((long *)pointer);
#endif
}

/* Clears the high half of an `unsigned long`, and returns the low one. */
static __forceinline unsigned *quern_iocp_low_half(unsigned long *wide) {
    unsigned *halves = (unsigned *)(void *)wide;
    const size_t low = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    if (!wide || sizeof *wide == sizeof *halves)
        return halves;
    quern_iocp_check_long(wide);
    halves[!low] = 0;
    return halves + low;
}

#ifdef __cplusplus
extern "C++" {
/* These two are passed as their one member would be. */
struct quern_iocp_dword_pointer {
    unsigned *pointer;
    quern_iocp_dword_pointer(unsigned *narrow) : pointer(narrow) {
    }
    template <typename Wide>
    __forceinline quern_iocp_dword_pointer(Wide *const wide QUERN_IOCP_WITH_SIZE)
        : pointer(QUERN_IOCP_IS_NARROW(wide) ? (unsigned *)(void *)wide
                                             : quern_iocp_low_half(wide)) {
    }
};

/* On Windows, ULONG_PTR and UINT64 are one type. */
struct quern_iocp_key_pointer {
    uintptr_t *pointer;
    quern_iocp_key_pointer(uintptr_t *key) : pointer(key) {
    }
    template <typename Key> quern_iocp_key_pointer(Key *key) : pointer((uintptr_t *)key) {
        static_assert(sizeof *key == sizeof *pointer, QUERN_IOCP_TOO_NARROW);
    }
};

template <typename Target> static inline Target *quern_iocp_target(Target *target) {
    return target;
}
static __forceinline volatile long *quern_iocp_target(volatile long *target) {
    return quern_iocp_check_long(target), target;
}
static __forceinline long *quern_iocp_target(long *target) {
    return quern_iocp_check_long(target), target;
}
}
#define QUERN_IOCP_TARGET(target)                                                                  \
    (QUERN_IOCP_REQUIRE_SIZE(target, sizeof *(target)), quern_iocp_target(target))
#else
typedef unsigned *quern_iocp_dword_pointer;
typedef uintptr_t *quern_iocp_key_pointer;

static __forceinline volatile long *quern_iocp_target(volatile long *target) {
    return quern_iocp_check_long(target), target;
}
/* clang-format off */
#define QUERN_IOCP_DWORD(pointer)                                                                  \
    _Generic((pointer),                                                                            \
             unsigned long *: (QUERN_IOCP_REQUIRE_SIZE(pointer, sizeof(long)),                     \
                               quern_iocp_low_half((unsigned long *)(pointer))),                   \
             default: (pointer))
#define QUERN_IOCP_TARGET(target)                                                                  \
    (QUERN_IOCP_REQUIRE_SIZE(target, sizeof *(target)),                                            \
     _Generic(*(target), long: quern_iocp_target((volatile long *)(target)), default: (target)))
#ifdef QUERN_PORT
#define QUERN_IOCP_KEY(key) (key) /* quern-port keeps such a program's pointers within 32 bits. */
#else
/* In C, cutting a pointer to a narrower key would be only a warning. */
#define QUERN_IOCP_KEY(key)                                                                        \
    __extension__({                                                                                \
        _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic error \"-Wpointer-to-int-cast\"")   \
        uintptr_t quern_iocp_key = (key);                                                          \
        _Pragma("GCC diagnostic pop")                                                              \
        quern_iocp_key;                                                                            \
    })
#endif
/* clang-format on */
#endif
#pragma GCC diagnostic pop

#endif
