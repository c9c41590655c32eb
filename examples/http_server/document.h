/* Files under the root, ready to send. */
#ifndef HTTP_SERVER_DOCUMENT_H
#define HTTP_SERVER_DOCUMENT_H

#include <quern.h>

#include <stdatomic.h>
#include <uv.h>

enum {
    DOCUMENT_SMALL_SIZE = 16384 /* Up to this, copying costs less than a second send. */
};

/* Once loaded it does not change, and any thread may use it. */
struct document {
    atomic_uint references;
    uint64_t size;
    char *bytes;        /* All of a small one. */
    quern_handle *file; /* Or else the open file. */
    char headers[128];  /* Its type and length. */
    bool is_settled;    /* It is old enough for any further change to show in its times. */
    uv_stat_t seen;     /* The file, as it was before it was read. */
    quern_op op;        /* Loads it, and later closes it. */
    const char *name;   /* The end of `path`, after the root. */
    char path[];
};

/* NULL if `root` is a folder, or else a static description of what is wrong. It blocks. */
const char *document_check_root(const char *root);

/* Gets 0 and a reference; or `QUERN_ENOENT`, `QUERN_EISDIR`, `QUERN_EACCES` or another error. */
typedef void document_fn(void *context, int status, struct document *document);

/* Starts loading `name`, which begins with a slash. What is not a regular file, or lies outside
 * `root` once links are followed, is refused. False, with nothing started, if memory is short. */
bool document_load(quern_executor *executor, const char *root, const char *name, document_fn *done,
                   void *context);

/* Whether its path still leads to the same, unchanged file. This is one `stat` on the calling
 * thread, so it suits only a path that was used a moment ago, which the OS has in memory. */
bool document_is_current(const struct document *document);

struct document *document_retain(struct document *document);

/* NULL is ignored. */
void document_release(struct document *document);

#endif
