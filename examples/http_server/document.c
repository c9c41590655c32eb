/* Loading is a chain: locate, open, stat and, for a small file, read and close. */
#include "document.h"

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
    uv_fs_t real_path;
    quern_file_info info;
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

/* Both are real paths, so the first letter tells which separator this system uses. */
static bool is_inside(const char *root, const char *path) {
    char separator = root[0] == '/' ? '/' : '\\';
    size_t length = strlen(root);
    return strncmp(root, path, length) == 0 &&
           (path[length] == '\0' || path[length] == separator || root[length - 1] == separator);
}

static int find_inside_root(struct load *load) {
    uv_fs_t root;
    int error = uv_fs_realpath(NULL, &load->real_path, load->document->path, NULL);
    if (error < 0)
        return error;
    error = uv_fs_realpath(NULL, &root, load->root, NULL);
    if (error == 0 && !is_inside(root.ptr, load->real_path.ptr))
        error = UV_EACCES;
    uv_fs_req_cleanup(&root);
    return error < 0 ? error : stat_now(load->real_path.ptr, &load->document->seen);
}

/* Runs on the blocking pool. */
static int locate(quern_op *op) {
    struct load *load = op->context;
    uv_timeval64_t now = {0};
    uv_gettimeofday(&now);
    int error = find_inside_root(load);
    if (error == UV_ENOENT || error == UV_ENOTDIR || error == UV_ENAMETOOLONG || error == UV_ELOOP)
        return QUERN_ENOENT;
    if (error < 0)
        return error == UV_EACCES || error == UV_EPERM ? QUERN_EACCES : QUERN_EIO;

    const uv_stat_t *seen = &load->document->seen;
    double age = (double)(now.tv_sec - seen->st_ctim.tv_sec) + now.tv_usec / 1e6 -
                 (double)seen->st_ctim.tv_nsec / 1e9;
    load->document->is_settled = age > SETTLING_SECONDS;
    if ((seen->st_mode & S_IFMT) == S_IFDIR)
        return QUERN_EISDIR;
    return (seen->st_mode & S_IFMT) == S_IFREG ? 0 : QUERN_EACCES;
}

static void finish(struct load *load, int status) {
    struct document *document = load->document;
    if (status == 0) {
        snprintf(document->headers, sizeof document->headers,
                 "Content-Type: %s\r\nContent-Length: %" PRIu64 "\r\n",
                 content_type(document->name), document->size);
    } else {
        document_release(document);
        document = NULL;
    }
    load->done(load->context, status, document);
    uv_fs_req_cleanup(&load->real_path);
    free(load);
}

static void on_closed(quern_op *op) {
    struct load *load = op->context;
    load->document->file = NULL;
    finish(load, 0);
}

static void on_read(quern_op *op) {
    struct load *load = op->context;
    load->document->size = op->bytes;
    if (op->status < 0)
        finish(load, op->status);
    else
        quern_close(op, op->handle, on_closed);
}

static void on_measured(quern_op *op) {
    struct load *load = op->context;
    struct document *document = load->document;
    document->size = load->info.size;
    if (op->status < 0 || document->size > DOCUMENT_SMALL_SIZE) {
        finish(load, op->status);
        return;
    }
    document->bytes = malloc((size_t)document->size + 1);
    if (document->bytes == NULL)
        finish(load, QUERN_ENOMEM);
    else
        quern_file_read(op, document->file, document->bytes, (size_t)document->size, 0, on_read);
}

/* The name may have passed to another file since it was located, so the size is asked again. */
static void on_opened(quern_op *op) {
    struct load *load = op->context;
    load->document->file = op->opened;
    if (op->status < 0)
        finish(load, op->status);
    else
        quern_file_stat(op, op->opened, &load->info, on_measured);
}

static void on_located(quern_op *op) {
    struct load *load = op->context;
    if (op->status < 0)
        finish(load, op->status);
    else
        quern_file_open(op, load->executor, load->real_path.ptr, QUERN_OPEN_READ, on_opened);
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
    quern_run_blocking(&document->op, executor, locate, on_located);
    return true;
}
