#include "log_file.h"

#include "checksum.h"

enum {
    MARK_SPACING = LOG_HEADER_BYTES / 2,
    NAME_BYTES = 16,
    MARK_BYTES = NAME_BYTES + 8 + 4,
    BATCH_HEADER_BYTES = 16,
    READ_BYTES = 1 << 20
};

static const char format_name[NAME_BYTES] = "quern kv log 1\n";

/* A mark and a batch's header both end with the checksum of the rest. */
static void seal(char *data, size_t size) {
    store32(data + size - 4, checksum((struct text){data, size - 4}));
}

static bool is_sealed(const char *data, size_t size) {
    return load32(data + size - 4) == checksum((struct text){data, size - 4});
}

static void make_mark(char mark[MARK_BYTES], uint64_t durable_size) {
    memcpy(mark, format_name, NAME_BYTES);
    store64(mark + NAME_BYTES, durable_size);
    seal(mark, MARK_BYTES);
}

/* 0 if it is not a whole mark. */
static uint64_t read_mark(const char *mark) {
    bool is_whole = memcmp(mark, format_name, NAME_BYTES) == 0 && is_sealed(mark, MARK_BYTES);
    return is_whole ? load64(mark + NAME_BYTES) : 0;
}

/* Only straight after a sync. */
static int write_mark(struct log_file *file) {
    char mark[MARK_BYTES];
    make_mark(mark, file->size);
    uint64_t offset = file->next_mark * MARK_SPACING;
    file->next_mark ^= 1;
    quern_op op = {0};
    return QUERN_AWAIT(quern_file_write, &op, file->handle, mark, sizeof mark, offset);
}

static int open_file(struct log_file *file, const char *path, unsigned flags) {
    quern_op op = {0};
    QUERN_AWAIT(quern_file_open, &op, quern_current_executor(), path,
                flags | QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_PRIVATE);
    *file = (struct log_file){.handle = op.opened};
    return op.status;
}

int log_file_create(struct log_file *file, const char *path) {
    int status = open_file(file, path, QUERN_OPEN_CREATE | QUERN_OPEN_TRUNCATE);
    if (status < 0)
        return status;
    char header[LOG_HEADER_BYTES] = {0};
    make_mark(header, file->size = sizeof header);
    make_mark(header + MARK_SPACING, file->size);
    quern_op op = {0};
    return QUERN_AWAIT(quern_file_write, &op, file->handle, header, sizeof header, 0);
}

int log_file_sync(struct log_file *file) {
    quern_op op = {0};
    return QUERN_AWAIT(quern_file_sync, &op, file->handle, QUERN_SYNC_DATA);
}

static int cut_tail(struct log_file *file) {
    quern_op op = {0};
    return QUERN_AWAIT(quern_file_truncate, &op, file->handle, file->size);
}

int log_file_commit(struct log_file *file, struct text changes) {
    char header[BATCH_HEADER_BYTES];
    store64(header, changes.size);
    store32(header + 8, checksum(changes));
    seal(header, sizeof header);
    quern_slice slices[] = {{header, sizeof header}, {(char *)changes.data, changes.size}};
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_file_write_vectored, &op, file->handle, slices, 2, file->size);
    if (status == 0)
        status = log_file_sync(file);
    if (status < 0) {
        /* Otherwise the next start could read it from the cache, and take it to be on the disk. */
        cut_tail(file);
        return status;
    }
    file->size += op.bytes;
    return write_mark(file);
}

void log_file_close(struct log_file *file) {
    quern_op op = {0};
    if (file->handle)
        QUERN_AWAIT(quern_close, &op, file->handle);
    file->handle = NULL;
}

struct reader {
    quern_handle *handle;
    uint64_t file_size;
    uint64_t offset; /* Of the window. */
    struct buffer window;
};

/* Gives `size` bytes at `offset`, or QUERN_EEOF. They are valid until the next call. */
static int read_at(struct reader *reader, uint64_t offset, uint64_t size, const char **data) {
    uint64_t rest = reader->file_size - offset;
    if (size > rest)
        return QUERN_EEOF;
    if (offset + size > reader->offset + reader->window.size) {
        uint64_t wanted = size > READ_BYTES ? size : rest < READ_BYTES ? rest : READ_BYTES;
        if (wanted > SIZE_MAX / 8)
            return QUERN_ENOMEM;
        reader->offset = offset;
        reader->window.size = 0;
        char *room = buffer_extend(&reader->window, (size_t)wanted);
        quern_op op = {0};
        int status =
            QUERN_AWAIT(quern_file_read, &op, reader->handle, room, (size_t)wanted, offset);
        if (status < 0)
            return status;
        if (op.bytes < wanted)
            return QUERN_EIO; /* Something else has cut the file meanwhile. */
    }
    *data = reader->window.data + (offset - reader->offset);
    return 0;
}

/* QUERN_EEOF if there is no whole batch at `offset`. */
static int read_batch(struct reader *reader, uint64_t offset, struct text *changes) {
    const char *header;
    int status = read_at(reader, offset, BATCH_HEADER_BYTES, &header);
    if (status < 0 || !is_sealed(header, BATCH_HEADER_BYTES))
        return status < 0 ? status : QUERN_EEOF;
    uint64_t size = load64(header);
    uint32_t expected = load32(header + 8);
    changes->size = (size_t)size;
    status = read_at(reader, offset + BATCH_HEADER_BYTES, size, &changes->data);
    return status == 0 && checksum(*changes) != expected ? QUERN_EEOF : status;
}

static bool apply_batch(struct store *store, struct text changes) {
    for (struct change change; changes.size != 0;)
        if (!change_decode(&changes, &change) ||
            !store_change(store, change.type, change.key, change.value))
            return false;
    return true;
}

static int replay(struct log_file *file, struct reader *reader, struct store *store,
                  const char **damage) {
    const char *header;
    int status = read_at(reader, 0, LOG_HEADER_BYTES, &header);
    if (status < 0 && status != QUERN_EEOF)
        return status;
    uint64_t marks[2] = {0};
    for (int i = 0; status == 0 && i < 2; i++)
        marks[i] = read_mark(header + i * MARK_SPACING);
    file->next_mark = marks[0] >= marks[1];
    uint64_t durable_size = marks[!file->next_mark];
    if (durable_size == 0) {
        *damage = "it does not begin as a log of kv_server does";
        return QUERN_EIO;
    }
    struct text changes = {0};
    for (file->size = LOG_HEADER_BYTES; (status = read_batch(reader, file->size, &changes)) == 0;
         file->size += BATCH_HEADER_BYTES + changes.size) {
        if (!apply_batch(store, changes)) {
            *damage = "a change is unknown, or does not suit its key";
            return QUERN_EIO;
        }
    }
    if (status != QUERN_EEOF || file->size >= durable_size)
        return status == QUERN_EEOF ? 0 : status;
    *damage = reader->file_size < durable_size ? "the end of what was durable is missing"
                                               : "a checksum is wrong";
    return QUERN_EIO;
}

int log_file_recover(struct log_file *file, const char *path, struct store *store,
                     struct recovery *recovery) {
    *recovery = (struct recovery){0};
    quern_op op = {0};
    quern_file_info info = {0};
    int status = open_file(file, path, 0);
    if (status < 0 || (status = QUERN_AWAIT(quern_file_stat, &op, file->handle, &info)) < 0)
        return status;
    struct reader reader = {.handle = file->handle, .file_size = info.size};
    status = replay(file, &reader, store, &recovery->damage);
    free(reader.window.data);
    if (status == 0 && file->size < info.size && (status = cut_tail(file)) == 0)
        recovery->torn_bytes = info.size - file->size;
    /* A process that was killed may have left a whole batch that is not yet on the disk. */
    if (status == 0)
        status = log_file_sync(file);
    return status < 0 ? status : write_mark(file);
}
