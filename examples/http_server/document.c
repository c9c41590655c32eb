/* A document is loaded in one trip to the blocking pool, since each trip costs more than a call. */
#include "document.h"

#include "beneath.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* File times advance in ticks, so two changes this close together may get the same one. */
#define SETTLING_SECONDS 0.02

/* It is the context of the document's operation. */
struct load {
    struct document *document;
    const char *root;
    quern_executor *executor;
    document_fn *done;
    void *context;
};

static const char *content_type(const char *name) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".htm", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".mjs", "text/javascript; charset=utf-8"},
                                           {".txt", "text/plain; charset=utf-8"},
                                           {".md", "text/markdown; charset=utf-8"},
                                           {".csv", "text/csv; charset=utf-8"},
                                           {".json", "application/json"},
                                           {".xml", "application/xml"},
                                           {".pdf", "application/pdf"},
                                           {".wasm", "application/wasm"},
                                           {".zip", "application/zip"},
                                           {".gz", "application/gzip"},
                                           {".png", "image/png"},
                                           {".jpg", "image/jpeg"},
                                           {".jpeg", "image/jpeg"},
                                           {".gif", "image/gif"},
                                           {".webp", "image/webp"},
                                           {".svg", "image/svg+xml"},
                                           {".ico", "image/x-icon"},
                                           {".woff2", "font/woff2"},
                                           {".mp3", "audio/mpeg"},
                                           {".mp4", "video/mp4"},
                                           {".webm", "video/webm"}};
    char extension[8] = "";
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot != NULL && dot[i] != '\0' && i < sizeof extension - 1; i++)
        extension[i] = (char)tolower((unsigned char)dot[i]);
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (strcmp(extension, types[i][0]) == 0)
            return types[i][1];
    }
    return "application/octet-stream";
}

static int stat_now(const char *path, uv_stat_t *facts) {
    uv_fs_t call;
    int error = uv_fs_stat(NULL, &call, path, NULL);
    *facts = call.statbuf;
    uv_fs_req_cleanup(&call);
    return error;
}

const char *document_check_root(const char *root) {
    uv_stat_t facts;
    int error = stat_now(root, &facts);
    if (error == 0 && (facts.st_mode & S_IFMT) != S_IFDIR)
        error = UV_ENOTDIR;
    return error < 0 ? uv_strerror(error) : NULL;
}

static bool same_time(uv_timespec_t first, uv_timespec_t second) {
    return first.tv_sec == second.tv_sec && first.tv_nsec == second.tv_nsec;
}

bool document_is_current(const struct document *document) {
    const uv_stat_t *seen = &document->seen;
    uv_stat_t now;
    return stat_now(document->path, &now) == 0 && now.st_ino == seen->st_ino &&
           now.st_dev == seen->st_dev && now.st_size == document->size &&
           same_time(now.st_mtim, seen->st_mtim) && same_time(now.st_ctim, seen->st_ctim);
}

struct document *document_retain(struct document *document) {
    atomic_fetch_add(&document->references, 1);
    return document;
}

static void free_document(quern_op *op) {
    struct document *document = QUERN_CONTAINER_OF(op, struct document, op);
    free(document->bytes);
    free(document);
}

void document_release(struct document *document) {
    if (document == NULL || atomic_fetch_sub(&document->references, 1) > 1)
        return;
    if (document->file != NULL)
        quern_close(&document->op, document->file, free_document);
    else
        free_document(&document->op);
}

static int status_of(int error) {
    switch (error) {
    case UV_ENOENT:
    case UV_ENOTDIR:
    case UV_ENAMETOOLONG:
    case UV_ELOOP:
        return QUERN_ENOENT;
    case UV_EACCES:
    case UV_EPERM:
    case UV_ENXIO: /* A socket. */
        return QUERN_EACCES;
    case UV_EMFILE:
    case UV_ENFILE:
        return QUERN_EMFILE;
    default:
        return error == UV_ENOMEM ? QUERN_ENOMEM : QUERN_EIO;
    }
}

static int examine(struct document *document, uv_file descriptor) {
    uv_timeval64_t now = {0};
    uv_gettimeofday(&now);
    uv_fs_t call;
    int error = uv_fs_fstat(NULL, &call, descriptor, NULL);
    uv_stat_t seen = document->seen = call.statbuf;
    uv_fs_req_cleanup(&call);
    if (error < 0)
        return status_of(error);
    double age = (double)(now.tv_sec - seen.st_ctim.tv_sec) + now.tv_usec / 1e6 -
                 (double)seen.st_ctim.tv_nsec / 1e9;
    document->is_settled = age > SETTLING_SECONDS;
    document->size = seen.st_size;
    if ((seen.st_mode & S_IFMT) == S_IFDIR)
        return QUERN_EISDIR;
    return (seen.st_mode & S_IFMT) == S_IFREG ? 0 : QUERN_EACCES;
}

/* The file may have shrunk since it was examined. */
static int read_whole(struct document *document, uv_file descriptor) {
    document->bytes = malloc((size_t)document->size + 1);
    if (document->bytes == NULL)
        return QUERN_ENOMEM;
    unsigned size = 0;
    for (int count = 1; count > 0 && size < document->size; size += (unsigned)count) {
        uv_fs_t call;
        uv_buf_t rest = uv_buf_init(document->bytes + size, (unsigned)document->size - size);
        count = uv_fs_read(NULL, &call, descriptor, &rest, 1, -1, NULL);
        uv_fs_req_cleanup(&call);
        if (count < 0)
            return status_of(count);
    }
    document->size = size;
    return 0;
}

/* Runs on the blocking pool. */
static int fetch(quern_op *op) {
    struct load *load = op->context;
    struct document *document = load->document;
    uv_file descriptor = beneath_open(load->root, document->path);
    if (descriptor < 0)
        return status_of(descriptor);
    int status = examine(document, descriptor);
    if (status == 0)
        status = document->size <= DOCUMENT_SMALL_SIZE
                     ? read_whole(document, descriptor)
                     : beneath_adopt(load->executor, descriptor, &document->file);
    uv_fs_t call;
    uv_fs_close(NULL, &call, descriptor, NULL);
    uv_fs_req_cleanup(&call);
    return status;
}

static void on_fetched(quern_op *op) {
    struct load *load = op->context;
    struct document *document = load->document;
    int status = op->status;
    if (status == 0) {
        snprintf(document->headers, sizeof document->headers,
                 "Content-Type: %s\r\nContent-Length: %" PRIu64 "\r\n",
                 content_type(document->name), document->size);
    } else {
        document_release(document);
        document = NULL;
    }
    load->done(load->context, status, document);
    free(load);
}

bool document_load(quern_executor *executor, const char *root, const char *name, document_fn *done,
                   void *context) {
    size_t path_size = strlen(root) + strlen(name) + 1;
    struct document *document = calloc(1, sizeof *document + path_size);
    struct load *load = malloc(sizeof *load);
    if (document == NULL || load == NULL) {
        free(document);
        free(load);
        return false;
    }
    *load = (struct load){
        .document = document, .root = root, .executor = executor, .done = done, .context = context};
    atomic_init(&document->references, 1);
    snprintf(document->path, path_size, "%s%s", root, name);
    document->name = document->path + strlen(root);
    document->op.context = load;
    quern_run_blocking(&document->op, executor, fetch, on_fetched);
    return true;
}
