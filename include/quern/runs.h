/** @file
 *  A cursor over several sorted runs, and hints that hide its cache misses and page faults.
 *
 *  @snippet storage.c runs.h
 *
 *  A run has three levels: keys, each key's values, and each value's updates. A cursor shows the
 *  union of its runs, in order. One thread at a time may use a cursor; any number of cursors may
 *  share runs. A cursor argument must not be NULL, except where that is stated.
 *
 *  A hint says what will be needed. It never waits for storage, never fails and never changes a
 *  result; one that cannot be served is dropped, and so is one for data that seems to be
 *  at hand already. */
#ifndef QUERN_RUNS_H
#define QUERN_RUNS_H

#include <quern/runtime.h>

QUERN_BEGIN_DECLS

#define QUERN_CURSOR_MAX_RUNS 256      /**< The most runs under one cursor. */
#define QUERN_CURSOR_MAX_KEY_SIZE 4096 /**< The largest quern_cursor_config::key_size. */
#define QUERN_CONTAINER_MAX_SLICES 16  /**< The most slices that a ::quern_locate_fn may give. */
/** How many hinted keys a cursor remembers. Each call's keys count in whole groups of 64. */
#define QUERN_CURSOR_MAX_HINTS 1024

/** What hints do for a container. */
typedef enum quern_hinting {
    QUERN_HINT_NOTHING, /**< Nothing: no hint reads it or spends anything on it. */
    QUERN_HINT_MEMORY,  /**< It is in memory: prefetch it into the CPU's cache. */
    QUERN_HINT_PAGED    /**< Touching it may block: page it in, on the blocking pool. */
} quern_hinting;

/** A sequence of items, named by position. */
typedef struct quern_container quern_container;

/** Stores in @p slices the bytes that hold positions @p first up to @p end of @p container, one
 *  slice for each column, say. The range is valid and not empty. It may read the container. For a
 *  run with any paged container it is called on the blocking pool, by several threads at once, and
 *  by quern_cursor_seek().
 *  @return how many slices, at most ::QUERN_CONTAINER_MAX_SLICES. */
typedef size_t quern_locate_fn(const quern_container *container, size_t first, size_t end,
                               quern_slice *slices);

/** Starts bringing @p size bytes at @p data into memory. It is called on the blocking pool, by
 *  several threads at once, and by quern_cursor_seek(). It may block, but reads overlap better if
 *  it does not. */
typedef void quern_page_in_fn(const void *data, size_t size, void *context);

/** A view of the caller's items. Zero means the default, in every field. What it refers to must
 *  stay valid and unchanged until the cursors that were given it are destroyed. */
struct quern_container {
    const void *data;      /**< The first item; of a columnar layout, the first column's. */
    size_t count;          /**< How many items. */
    size_t stride;         /**< Bytes from one item to the next; 8 by default. */
    quern_hinting hinting; /**< What hints do for it. */
    /** Maps positions to bytes, for hints. By default they are the items at #data. */
    quern_locate_fn *locate;
    /** How to page it in. By default, quern_mapping_advise() with ::QUERN_ADVICE_NEEDED. */
    quern_page_in_fn *page_in;
    void *context;        /**< For those two functions. */
    uint64_t reserved[2]; /**< Room to grow. Leave it zero. */
};

/** One sorted run. Levels that it lacks are left zeroed.
 *
 *  The items of #value_starts and #update_starts are `uint64_t` positions in the next level, one
 *  more of them than there are owners: key `k` has the values from `value_starts[k]` up to
 *  `value_starts[k + 1]`. Without such a container, item `k` owns just item `k` of the next level.
 *
 *  Order is not checked. A run that is out of order, or whose starts are out of range, gives wrong
 *  answers but no access outside its containers. */
typedef struct quern_run {
    quern_container keys;          /**< Strictly ascending. */
    quern_container value_starts;  /**< Where each key's values begin. */
    quern_container values;        /**< Strictly ascending within each key. */
    quern_container update_starts; /**< Where each value's updates begin. */
    quern_container updates;       /**< In any order. The cursor never reads them. */
} quern_run;

/** Returns less than, exactly or more than 0 as @p left sorts before, with or after @p right. Keys
 *  of paged runs are also compared on the blocking pool, by several threads at once. */
typedef int quern_compare_fn(const void *left, const void *right, void *context);

/** How to set up a cursor. Zero means the default, in every field. */
typedef struct quern_cursor_config {
    /** Whose blocking pool pages data in. Needed only for ::QUERN_HINT_PAGED. Its shutdown
     *  frees the cursor, if you have not. */
    quern_runtime *runtime;
    /** The order of keys. By default they are `uint64_t`, which is fastest. */
    quern_compare_fn *compare_keys;
    /** The order of values. By default they are `uint64_t`. */
    quern_compare_fn *compare_values;
    /** Passed to both. */
    void *context;
    /** The size of a key; 8 by default, and always without #compare_keys. Hints copy this many
     *  bytes, so whatever a hinted key points to must outlive the cursor. */
    size_t key_size;
    /** The C library's by default. With a #runtime it must last as long as that. */
    quern_allocator allocator;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[4];
} quern_cursor_config;

/** A position in the union of several runs: a key, and one of its values. */
typedef struct quern_cursor quern_cursor;

/** Creates a cursor on the first key of @p count runs. @p runs and @p config, which may be NULL,
 *  are copied. It reads no item. Any thread.
 *  @return 0; `QUERN_ENOMEM`; `QUERN_EINVAL` for a NULL argument, a limit exceeded, a container
 *  that is paged without a runtime or lacks its data, a stride smaller than its item, or counts
 *  that do not fit together. */
QUERN_API int quern_cursor_create(const quern_run *runs, size_t count,
                                  const quern_cursor_config *config, quern_cursor **cursor);

/** Frees @p cursor. Page-ins that have not begun are dropped, and it waits for the current step of
 *  those that have, so the runs may be unmapped as soon as it returns. NULL is ignored. */
QUERN_API void quern_cursor_destroy(quern_cursor *cursor);

/** The current key, inside one of the runs, or NULL past the last. */
QUERN_API const void *quern_cursor_key(quern_cursor *cursor);

/** The key after the current one, or NULL if there is none. The cursor does not move. */
QUERN_API const void *quern_cursor_peek_key(quern_cursor *cursor);

/** Moves to the next key, and its first value.
 *  @return as quern_cursor_key(). */
QUERN_API const void *quern_cursor_next_key(quern_cursor *cursor);

/** Moves, forwards or backwards, to the first key that is not before @p key, and its first value.
 *  It gallops, so a short move forwards takes a few comparisons however long the runs are.
 *  While paged runs seem cold, it also fetches the values and updates that they have for @p key,
 *  unless a hint has; it may wait for those.
 *  @return as quern_cursor_key(). */
QUERN_API const void *quern_cursor_seek(quern_cursor *cursor, const void *key);

/** Moves to the first key, and its first value. */
QUERN_API void quern_cursor_rewind(quern_cursor *cursor);

/** The current value, or NULL past the current key's last. Equal values of several runs are one. */
QUERN_API const void *quern_cursor_value(quern_cursor *cursor);

/** Moves to the current key's next value.
 *  @return as quern_cursor_value(). */
QUERN_API const void *quern_cursor_next_value(quern_cursor *cursor);

/** One run's updates for a value. */
typedef struct quern_updates {
    size_t run;   /**< The run's index. */
    size_t value; /**< The value's position in that run, for reading its other columns. */
    size_t first; /**< The first position in quern_run::updates. */
    size_t end;   /**< One past the last; it may equal #first. */
} quern_updates;

/** Points @p updates at one entry for each run that has the current value, in the runs' order. They
 *  are valid until the cursor moves.
 *  @return how many. */
QUERN_API size_t quern_cursor_updates(quern_cursor *cursor, const quern_updates **updates);

/** Hints that @p key will be sought next, after those already hinted. NULL is ignored, so the
 *  result of quern_cursor_peek_key() on another cursor can be passed as it is. */
QUERN_API void quern_cursor_hint_key(quern_cursor *cursor, const void *key);

/** Hints that the @p count keys in the array @p keys will be sought, in that order, which need not
 *  be sorted. It searches every run whose keys take hints, and fetches the values and updates of
 *  the keys that it finds. A run with any paged container is touched only on the blocking pool.
 *
 *  The keys are copied. Seeks may skip some, and seek others in between. Beyond
 *  ::QUERN_CURSOR_MAX_HINTS, earlier calls' keys are forgotten first, and then this call's last. */
QUERN_API void quern_cursor_hint_keys(quern_cursor *cursor, const void *keys, size_t count);

/** Hints that positions @p first up to @p end of @p container will be read; what lies past its end
 *  is ignored. @p container is copied, and need not belong to one of the cursor's runs. In memory,
 *  the first 4 KiB of each slice are fetched. Up to 16 paged ranges may be under way. */
QUERN_API void quern_cursor_hint_range(quern_cursor *cursor, const quern_container *container,
                                       size_t first, size_t end);

QUERN_END_DECLS

#endif
