/** @file
 *  Sources and windows: hiding slow storage behind a sequential loop.
 *
 *  @snippet storage.c prefetch.h
 *
 *  Ask a window for what you will need, then take the results in the order asked: in a fiber with
 *  quern_window_take(), and in callbacks with quern_window_next().
 *
 *  A window belongs to a strand. Its callbacks and its sources' functions run there, and its
 *  functions must be called there unless they say otherwise. */
#ifndef QUERN_PREFETCH_H
#define QUERN_PREFETCH_H

#include <quern/file.h>

QUERN_BEGIN_DECLS

/** As the size of a range, all the rest; as the size of an object, not known. */
#define QUERN_REST UINT64_MAX

/** What a source's function returns if it will call quern_fetch_done(). */
#define QUERN_FETCH_PENDING 1

/** One call from a window to a source. */
typedef struct quern_fetch quern_fetch;

/** A source's function. It must not block, or call the window.
 *  @return 0 or an error if it has finished; otherwise ::QUERN_FETCH_PENDING. */
typedef int quern_fetch_fn(quern_fetch *fetch);

/** A kind of store. Only #read is required. */
typedef struct quern_source_type {
    /** Finds the object that quern_fetch::key names. It may set quern_fetch::object, and
     *  quern_fetch::object_size. */
    quern_fetch_fn *open;
    /** Reads quern_fetch::size bytes at quern_fetch::offset into quern_fetch::buffer, and sets
     *  quern_fetch::bytes. Fewer mean the end of the object. Reads of one object may overlap. */
    quern_fetch_fn *read;
    /** Undoes an open that succeeded, once its reads are over. Its status is ignored. */
    quern_fetch_fn *close;
    /** Says that a pending open or read is no longer wanted. It must still be finished once, and
     *  another thread may just have done so. */
    void (*cancel)(quern_fetch *fetch);
    /** Reads get no buffer, and point quern_fetch::data at bytes that stay until the close. */
    bool lends;
    /** Each quern_fetch::part of a key is an object of its own, as a field of a record is.
     *  Otherwise a part's name is only a label for a range. */
    bool has_parts;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[4];
} quern_source_type;

/** Where bytes live. It is a plain value. What it points to must stay valid until the windows that
 *  were given it have closed. */
typedef struct quern_byte_source {
    const quern_source_type *type; /**< Its functions. */
    void *context;                 /**< The store's own. */
    uint64_t size; /**< The size of each object, or ::QUERN_REST, unless an open gives it. */
} quern_byte_source;

/** A source's view of one open, read or close. The window owns it. */
struct quern_fetch {
    /** For the source to start operations with. */
    quern_op op;
    /** Cancelled when the fetch is no longer wanted. Fill it in with quern_op_set_ticket(), on the
     *  window's strand, and the source needs no quern_source_type::cancel. */
    quern_ticket ticket;
    quern_byte_source source; /**< The item's. */
    const char *key;          /**< The item's; never NULL. */
    const char *part;         /**< The item's; never NULL. */
    quern_executor *strand;   /**< The window's. */
    /** A better place than #strand for completions that need no strand: it goes on while the
     *  consumer computes. */
    quern_executor *pool;
    void *object;         /**< Set by an open, and given to its reads and its close. */
    uint64_t object_size; /**< Set by an open. It starts as quern_byte_source::size. */
    /** In an open: whether #object_size would be of use. If it costs a request, leave it out. */
    bool wants_size;
    uint64_t offset;      /**< Where to read. */
    size_t size;          /**< How much to read; never 0. */
    void *buffer;         /**< Room for #size bytes, unless the source lends. */
    const void *data;     /**< Set by a read that lends. */
    size_t bytes;         /**< Set by a read. */
    uint64_t scratch[12]; /**< The source's own, until the fetch is done. */
};

/** Finishes a fetch whose function returns ::QUERN_FETCH_PENDING, even before it has returned. Do
 *  not touch @p fetch afterwards. Any thread. */
QUERN_API void quern_fetch_done(quern_fetch *fetch, int status);

/** A callback for quern_fetch::op that finishes the fetch with the operation's status and bytes. */
QUERN_API void quern_fetch_finish(quern_op *op);

/** Bytes in memory. Keys are ignored, nothing is copied and nothing waits. Any thread. */
QUERN_API quern_byte_source quern_source_memory(const void *data, size_t size);

/** A mapped file. Keys are ignored and nothing is copied. A range is paged in on the blocking pool
 *  before it is delivered, and fails as quern_mapping_page_in() does. Any thread. */
QUERN_API quern_byte_source quern_source_mapping(const quern_mapping *mapping);

/** Blocks until @p size bytes at @p offset in @p mapping, as far as its end, are in memory. Unlike
 *  touching them, it never faults. Any thread that may block.
 *  @return 0; `QUERN_EIO` if a page cannot be read, as when the file has been cut short;
 *  `QUERN_EINVAL`; or the OS's error. */
QUERN_API int quern_mapping_page_in(const quern_mapping *mapping, size_t offset, size_t size);

/** One file that is open for reading. Keys are ignored. @p size may be ::QUERN_REST. Any thread. */
QUERN_API quern_byte_source quern_source_file(quern_handle *file, uint64_t size);

/** Files whose paths are the keys. Each is opened, read and closed asynchronously. Any thread. */
QUERN_API quern_byte_source quern_source_files(void);

/** Keeps a bounded number of opens and reads going, and delivers them in the order asked. */
typedef struct quern_window quern_window;

/** A window's callback. It may call any function of the window. */
typedef void quern_window_fn(quern_window *window, void *context);

/** How to set up a window. Zero means the default, in every field. A limit that is
 *  set to its type's maximum is no limit. */
typedef struct quern_window_config {
    /** Runs once after quern_window_next() has answered `QUERN_EAGAIN`, when it no longer would.
     *  quern_window_take() needs none. */
    quern_window_fn *on_ready;
    /** Passed to the callbacks. */
    void *context;
    /** The most requests, at most 65536; 10 by default, or 256 if #adaptive. An item, or a further
     *  piece of one, counts from its open until its bytes are released. So 1 means no prefetch. */
    uint32_t depth;
    /** Chooses the depth from the store's latency and the consumer's pace, up to #depth. */
    bool adaptive;
    /** The most bytes being read, waiting or in the current result; 4 MiB by default. */
    size_t byte_limit;
    /** The most items that may be asked for and not yet released; 2^20 by default. */
    uint32_t item_limit;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[8];
} quern_window_config;

/** Something to ask for. A zeroed one needs no I/O, and has status 0. */
typedef struct quern_item {
    /** Where it is. Leave it zero for an item that is decided without I/O: that keeps its place in
     *  the order, has no bytes, and counts towards neither bound. */
    quern_byte_source source;
    const char *key;  /**< Which object; copied. NULL is the empty text. */
    const char *part; /**< The name of what is wanted, such as `"header"`; copied. Likewise. */
    uint64_t offset;  /**< Where the range starts. */
    uint64_t size;    /**< Its size, or ::QUERN_REST. It is cut short at the end of the object. */
    /** If not 0, the range comes in pieces of this size (at most the byte limit), and only the
     *  first is prefetched. This suits a part whose end is found by reading it. */
    size_t step;
    /** It starts only once all earlier items are released, and later ones only once it is. */
    bool barrier;
    int status;           /**< The outcome of an item that has no source. */
    void *tag;            /**< Yours. */
    uint64_t reserved[2]; /**< Room to grow. Leave it zero. */
} quern_item;

/** An item, or one piece of it. What it points to is released by the next call of
 *  quern_window_next(), quern_window_take(), quern_window_skip() or quern_window_close(), and stays
 *  valid until then, even across callbacks. */
typedef struct quern_result {
    int status;           /**< 0, or the error of this item alone, which is then #last. */
    bool last;            /**< No more of this item follows. */
    const void *data;     /**< The bytes; never NULL. */
    size_t size;          /**< How many. Only a last piece can be empty. */
    uint64_t offset;      /**< Where they are in the object. */
    const char *key;      /**< The item's. */
    const char *part;     /**< The item's. */
    void *tag;            /**< The item's. */
    uint64_t reserved[2]; /**< Room to grow. */
} quern_result;

/** What a window has done. Once it has closed, the bytes prefetched are those used and wasted. */
typedef struct quern_window_stats {
    uint64_t items;            /**< Asked for. */
    uint64_t merged;           /**< Items that joined the read of the one before. */
    uint64_t reads;            /**< Started. */
    uint64_t prefetched_bytes; /**< Brought in by reads. */
    uint64_t used_bytes;       /**< Delivered. */
    uint64_t wasted_bytes;     /**< Brought in, and dropped by a skip, an error or the close. */
    uint64_t waits;            /**< How often the consumer had to wait. */
    uint64_t waited_ns;        /**< For how long in all. */
    uint64_t held_bytes;       /**< What counts towards the byte limit now. */
    uint32_t held_requests;    /**< What counts towards the depth now. */
    uint32_t depth;            /**< The depth now. */
    uint64_t reserved[8];      /**< Room to grow. */
} quern_window_stats;

/** Creates an empty window. If @p executor is a strand the window shares it; otherwise it gets a
 *  strand of its own there. @p config, which may be NULL, is copied. Once its last callback has
 *  returned, shutdown closes a window that is still open, and waits for its sources. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_window_create(quern_executor *executor, const quern_window_config *config,
                                  quern_window **window);

/** The window's strand. Any thread. */
QUERN_API quern_executor *quern_window_executor(const quern_window *window);

/** Adds @p item, which is copied, to the end of the order. Its I/O starts when there is room, from
 *  the next quern_window_next() or the end of this callback on.
 *
 *  A range that fits the byte limit comes whole. A larger one, or the rest of an object of unknown
 *  size, comes in pieces of a quarter of the limit, or of 1 MiB if there is none. A range that
 *  starts where the previous item's ends, in the same object, shares its open and its read if those
 *  have not started, up to the size of a piece.
 *  @return 0; `QUERN_ENOBUFS` at quern_window_config::item_limit; `QUERN_EINVAL`; `QUERN_ENOMEM`;
 *  `QUERN_ECLOSED`. */
QUERN_API int quern_window_ask(quern_window *window, const quern_item *item);

/** Releases the current result, and stores the next in @p result. It never blocks.
 *  @return 0, even if the item failed; `QUERN_EAGAIN` if it is not ready, and then
 *  quern_window_config::on_ready runs once, unless a later call gets there first or the window is
 *  closed; `QUERN_EEOF` if nothing is left, until more is asked for; `QUERN_EINVAL`;
 *  `QUERN_ECLOSED`; `QUERN_EBUSY` while a quern_window_take() waits. */
QUERN_API int quern_window_next(quern_window *window, quern_result *result);

/** Like quern_window_next(), but an operation, which waits if the next result is not ready. It
 *  starts and completes on the window's strand, so a fiber that awaits it must run there.
 *  @completion `op->status` is 0, even if the item failed, and `op->bytes` is the result's size.
 *  Otherwise it is `QUERN_EEOF` if nothing is left; `QUERN_ECLOSED`; `QUERN_EBUSY` while another
 *  waits; `QUERN_EINVAL` in a fiber on another executor; or `QUERN_ECANCELED` or `QUERN_ETIMEDOUT`,
 *  which lose nothing: the result is there for the next call. */
QUERN_API int quern_window_take(quern_op *op, quern_window *window, quern_result *result,
                                quern_op_fn *done);

/** Releases the current result, and drops what is left of its item. With none, it does nothing. */
QUERN_API void quern_window_skip(quern_window *window);

/** Gives the current result's bytes to code that expects the part named @p part. It never reads.
 *  @return 0; the item's error; or `QUERN_EINVAL` if that part was not asked for. */
QUERN_API int quern_window_part(quern_window *window, const char *part, const void **data,
                                size_t *size);

/** Finds @p size bytes at @p offset of the object in the current result. It never reads.
 *  @return 0; the item's error; or `QUERN_EINVAL` if the result does not hold them all. */
QUERN_API int quern_window_range(quern_window *window, uint64_t offset, size_t size,
                                 const void **data);

/** Why quern_window_part() or quern_window_range() last failed, as one line that names the part and
 *  the key; at first, the empty text. Owned by @p window. */
QUERN_API const char *quern_window_error(const quern_window *window);

/** Fills in @p stats. */
QUERN_API void quern_window_get_stats(const quern_window *window, quern_window_stats *stats);

/** Cancels what is left. Once every fetch has finished and every object is closed, @p on_closed
 *  runs, if it is not NULL and never on this call's stack; then the window is freed. NULL and a
 *  second close meanwhile are ignored. */
QUERN_API void quern_window_close(quern_window *window, quern_window_fn *on_closed);

QUERN_END_DECLS

#endif
