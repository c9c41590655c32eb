/** @file
 *  Types and macros that the other headers share.
 *
 *  @snippet core.c types.h */
#ifndef QUERN_TYPES_H
#define QUERN_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** @cond INTERNAL */
#ifdef __cplusplus
#define QUERN_BEGIN_DECLS extern "C" {
#define QUERN_END_DECLS }
#else
#define QUERN_BEGIN_DECLS
#define QUERN_END_DECLS
#endif

/* A fiber may change threads between two calls. Link-time optimisation must therefore not inline
 * them, or it could keep the address of one of Quern's thread-locals from the first. */
#ifdef __GNUC__
#define QUERN_NO_INLINE __attribute__((noinline))
#else
#define QUERN_NO_INLINE __declspec(noinline)
#endif

#if defined(_WIN32) && defined(QUERN_BUILDING_SHARED)
#define QUERN_API __declspec(dllexport) QUERN_NO_INLINE
#elif defined(_WIN32)
#define QUERN_API QUERN_NO_INLINE
#else
#define QUERN_API __attribute__((visibility("default"))) QUERN_NO_INLINE
#endif
/** @endcond */

/** The struct of type @p type whose field @p member is at @p pointer. */
#define QUERN_CONTAINER_OF(pointer, type, member)                                                  \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define QUERN_MICROSECOND UINT64_C(1000)    /**< One microsecond, in nanoseconds. */
#define QUERN_MILLISECOND UINT64_C(1000000) /**< One millisecond, in nanoseconds. */
#define QUERN_SECOND UINT64_C(1000000000)   /**< One second, in nanoseconds. */
/** A timeout or deadline that never passes. Sums of times saturate at it. */
#define QUERN_FOREVER UINT64_MAX

/** A pool of workers over one backend. See runtime.h. */
typedef struct quern_runtime quern_runtime;
/** Where tasks and completions run. See executor.h. */
typedef struct quern_executor quern_executor;
/** A socket or a file. See handle.h. */
typedef struct quern_handle quern_handle;
/** Received bytes, lent from the runtime's pool. See buffer.h. */
typedef struct quern_buffer quern_buffer;

/** The OS's name for a socket or file: a descriptor, or on Windows a `SOCKET` or `HANDLE`. */
typedef intptr_t quern_native;

/** One piece of a vectored transfer. */
typedef struct quern_slice {
    void *data;  /**< The first byte. A send or write never changes the bytes. */
    size_t size; /**< How many bytes; may be 0. */
} quern_slice;

#endif
