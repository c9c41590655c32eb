/* write_ahead_log DIRECTORY [RECORD...]: prints the records of DIRECTORY/records.log, adds those
 * given, and acknowledges each once it is durable.
 * write_ahead_log --simulate SEEDS: runs the same log through simulated power loss.
 *
 * An entry is a checksum, a length and that many bytes. It holds a record or a mark, which says up
 * to which offset the file had been synced. A record is appended, synced, marked, and only then
 * acknowledged.
 *
 * A power loss may keep any of the sectors that were not synced, so whole entries can follow a torn
 * one. The marks tell that from damage: a bad entry below a marked offset had been durable, and
 * recovery then fails without changing the file. Marks need no sync of their own, since one that
 * reaches the disk is always true. A log in format 1 has no marks until it is next added to. */
#include <quern.h>
#include <quern/sim.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_BYTES = 8,
    MOST_RECORD_BYTES = 4096,
    MOST_ENTRY_BYTES = HEADER_BYTES + MOST_RECORD_BYTES,
    TAG_BYTES = 8,
    MARK_BYTES = TAG_BYTES + 8,
    SECTOR_BYTES = 512,
    MOST_PATH_BYTES = 4096
};

/* Quern's statuses are negative. */
enum {
    LOG_DAMAGED = 1
};

static const char mark_tag[TAG_BYTES] = "\0SYNCED";

struct log {
    quern_runtime *runtime;
    quern_executor *strand; /* For every record's callbacks. */
    quern_port *port;       /* For the steps of recovery, which the main thread waits for. */
    quern_handle *file;
    /* What recovery found. */
    uint64_t end; /* Of the whole entries. */
    uint64_t torn_bytes;
    bool has_marks;
};

struct record {
    quern_op op;
    void (*done)(struct record *record, int status);
    size_t entry_size;
    unsigned char bytes[MOST_ENTRY_BYTES];
    unsigned char mark[HEADER_BYTES + MARK_BYTES];
};

/* Reads a log in blocks, from front to back. */
struct reader {
    uint64_t block_offset;
    size_t block_size;
    bool is_last_block;
    const unsigned char *entry; /* Where seek() went. */
    size_t left;                /* Less than MOST_ENTRY_BYTES only if the file ends there. */
    unsigned char block[8 * MOST_ENTRY_BYTES];
};

typedef void replay_fn(const char *data, size_t size);

/* CRC-32. It is not zero for zeros, which is what a lost sector may hold. */
static uint32_t checksum(const unsigned char *bytes, size_t size) {
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        sum ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1) * UINT32_C(0xedb88320);
    }
    return ~sum;
}

static void store(unsigned char *bytes, uint32_t number) {
    for (int i = 0; i < 4; i++)
        bytes[i] = (unsigned char)(number >> 8 * i);
}

static uint32_t load(const unsigned char *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static size_t make_entry(unsigned char *entry, const void *data, size_t size) {
    store(entry + 4, (uint32_t)size);
    memcpy(entry + HEADER_BYTES, data, size);
    store(entry, checksum(entry + 4, 4 + size));
    return HEADER_BYTES + size;
}

static size_t make_mark(unsigned char *entry, uint64_t synced) {
    unsigned char mark[MARK_BYTES];
    memcpy(mark, mark_tag, TAG_BYTES);
    store(mark + TAG_BYTES, (uint32_t)synced);
    store(mark + TAG_BYTES + 4, (uint32_t)(synced >> 32));
    return make_entry(entry, mark, MARK_BYTES);
}

static bool has_mark_tag(const void *data, size_t size) {
    return size == MARK_BYTES && memcmp(data, mark_tag, TAG_BYTES) == 0;
}

static void on_finished(quern_op *op) {
    struct record *record = QUERN_CONTAINER_OF(op, struct record, op);
    record->done(record, op->status);
}

static void on_synced(quern_op *op) {
    struct record *record = QUERN_CONTAINER_OF(op, struct record, op);
    if (op->status < 0)
        on_finished(op);
    else
        quern_file_append(op, op->handle, record->mark, sizeof record->mark, on_finished);
}

/* Syncs that wait together share one system call, so there is no batching to write here. */
static void on_appended(quern_op *op) {
    struct record *record = QUERN_CONTAINER_OF(op, struct record, op);
    if (op->status < 0) {
        on_finished(op);
        return;
    }
    make_mark(record->mark, op->offset + record->entry_size);
    quern_file_sync(op, op->handle, QUERN_SYNC_DATA, on_synced);
}

/* A record that fails later may be in the log all the same. */
static int log_append(struct log *log, struct record *record, const char *data, size_t size) {
    if (size > MOST_RECORD_BYTES || has_mark_tag(data, size))
        return QUERN_EINVAL;
    size = record->entry_size = make_entry(record->bytes, data, size);
    return quern_file_append(&record->op, log->file, record->bytes, size, on_appended);
}

static quern_op *to_port(struct log *log, quern_op *op) {
    quern_op_set_executor(op, quern_port_executor(log->port));
    return op;
}

/* Waits for the one operation that was sent to the port, if it started. */
static int await(struct log *log, int started) {
    if (started < 0)
        return started;
    quern_packet packet;
    int count = 0;
    while (count == 0)
        count = quern_port_wait(log->port, &packet, 1, QUERN_FOREVER);
    return count < 0 ? count : packet.op->status;
}

/* `offset` never decreases, and is not past the end of the file. */
static int seek(struct log *log, struct reader *reader, uint64_t offset) {
    if (!reader->is_last_block &&
        offset + MOST_ENTRY_BYTES >= reader->block_offset + reader->block_size) {
        quern_op op = {0};
        int status = await(log, quern_file_read(to_port(log, &op), log->file, reader->block,
                                                sizeof reader->block, offset, NULL));
        if (status < 0)
            return status;
        reader->block_offset = offset;
        reader->block_size = op.bytes;
        reader->is_last_block = op.bytes < sizeof reader->block;
    }
    size_t skipped = (size_t)(offset - reader->block_offset);
    reader->entry = reader->block + skipped;
    reader->left = reader->block_size - skipped;
    return 0;
}

static bool length_fits(const struct reader *reader) {
    return reader->left >= HEADER_BYTES && load(reader->entry + 4) <= MOST_RECORD_BYTES &&
           load(reader->entry + 4) <= reader->left - HEADER_BYTES;
}

static bool is_whole(const struct reader *reader) {
    return length_fits(reader) &&
           load(reader->entry) == checksum(reader->entry + 4, 4 + load(reader->entry + 4));
}

static bool is_mark(const struct reader *reader) {
    return length_fits(reader) &&
           has_mark_tag(reader->entry + HEADER_BYTES, load(reader->entry + 4)) && is_whole(reader);
}

static uint64_t marked_offset(const struct reader *reader) {
    const unsigned char *number = reader->entry + HEADER_BYTES + TAG_BYTES;
    return load(number) | (uint64_t)load(number + 4) << 32;
}

/* Whether the bad entry at `offset` was once written in full. A power loss leaves an entry cut
 * short, or with zeros from some byte up to the end of a sector or of the entry. */
static bool was_complete(const struct reader *reader, uint64_t offset) {
    if (reader->left >= HEADER_BYTES && reader->left <= MOST_ENTRY_BYTES) {
        unsigned char last[MOST_ENTRY_BYTES];
        make_entry(last, reader->entry + HEADER_BYTES, reader->left - HEADER_BYTES);
        if (load(last) == load(reader->entry)) /* Only its length is wrong. */
            return true;
    }
    if (!length_fits(reader))
        return false;
    size_t size = HEADER_BYTES + load(reader->entry + 4);
    for (size_t i = 1; i <= size; i++)
        if (reader->entry[i - 1] == 0 && (i == size || (offset + i) % SECTOR_BYTES == 0))
            return false;
    return true;
}

/* Decides whether what follows the whole entries is a torn tail. The bad entry's length cannot be
 * trusted, so every offset is tried. Without marks, any whole entry may have been acknowledged. */
static int check_tail(struct log *log, struct reader *reader) {
    if (!log->has_marks && was_complete(reader, log->end))
        return LOG_DAMAGED;
    int status = 0;
    while (status == 0 && reader->left > 0) {
        if (log->has_marks ? is_mark(reader) && marked_offset(reader) > log->end : is_whole(reader))
            return LOG_DAMAGED;
        status = seek(log, reader, log->end + ++log->torn_bytes);
    }
    return status;
}

static int replay_records(struct log *log, replay_fn *replay) {
    struct reader reader = {0};
    int status;
    while ((status = seek(log, &reader, log->end)) == 0 && is_whole(&reader)) {
        size_t size = load(reader.entry + 4);
        if (is_mark(&reader))
            log->has_marks = true;
        else
            replay((const char *)reader.entry + HEADER_BYTES, size);
        log->end += HEADER_BYTES + size;
    }
    return status < 0 ? status : check_tail(log, &reader);
}

/* The last run may have died before it made the file's name durable, so every run does that. */
static int recover(struct log *log, const char *directory, replay_fn *replay) {
    char path[MOST_PATH_BYTES];
    if ((size_t)snprintf(path, sizeof path, "%s/records.log", directory) >= sizeof path)
        return QUERN_ENAMETOOLONG;
    quern_op op = {0};
    unsigned flags = QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE;
    int status = await(log, quern_file_open(to_port(log, &op), log->strand, path, flags, NULL));
    quern_handle *file = log->file = op.opened;
    if (status == 0)
        status = await(log, quern_file_lock(to_port(log, &op), file, QUERN_LOCK_EXCLUSIVE, NULL));
    if (status == 0)
        status = replay_records(log, replay);
    if (status == 0 && log->torn_bytes > 0)
        status = await(log, quern_file_truncate(to_port(log, &op), file, log->end, NULL));
    if (status == 0)
        status = await(log, quern_file_sync(to_port(log, &op), file, QUERN_SYNC_ALL, NULL));
    if (status == 0)
        status = await(log, quern_directory_sync(to_port(log, &op), log->strand, directory, NULL));
    return status;
}

/* Returns 0, LOG_DAMAGED or an error. In each case, destroying the runtime frees the rest. */
static int log_open(struct log *log, const char *directory, replay_fn *replay) {
    *log = (struct log){0};
    int status = quern_runtime_create(NULL, &log->runtime);
    if (status == 0)
        status = quern_strand_create(quern_pool(log->runtime), &log->strand);
    if (status == 0)
        status = quern_port_create(log->runtime, 1, &log->port);
    return status < 0 ? status : recover(log, directory, replay);
}

/* Call it before the first append. A durable mark tells recovery that later records have marks. */
static int log_prepare(struct log *log) {
    if (log->has_marks)
        return 0;
    unsigned char mark[HEADER_BYTES + MARK_BYTES];
    size_t size = make_mark(mark, log->end);
    quern_op op = {0};
    int status = await(log, quern_file_append(to_port(log, &op), log->file, mark, size, NULL));
    if (status == 0)
        status = await(log, quern_file_sync(to_port(log, &op), log->file, QUERN_SYNC_DATA, NULL));
    return status;
}

/* On real files. */

static int first_failure;

static void print_record(const char *data, size_t size) {
    printf("found: %.*s\n", (int)size, data);
}

static void acknowledge(struct record *record, int status) {
    if (status == 0)
        printf("durable: %s\n", (const char *)record->op.context);
    else if (first_failure == 0)
        first_failure = status;
}

static int add_records(const char *directory, char **texts, int count) {
    for (int i = 0; i < count; i++) {
        if (strlen(texts[i]) > MOST_RECORD_BYTES) {
            fprintf(stderr, "write_ahead_log: a record is at most %d bytes\n", MOST_RECORD_BYTES);
            return 2;
        }
    }
    struct log log = {0};
    struct record *records = calloc((size_t)count + 1, sizeof *records);
    int status = records ? log_open(&log, directory, print_record) : QUERN_ENOMEM;
    if (status == 0 && log.torn_bytes > 0)
        fprintf(stderr, "write_ahead_log: %s: cut off a torn tail of %llu bytes\n", directory,
                (unsigned long long)log.torn_bytes);
    if (fflush(stdout) != 0 || ferror(stdout)) /* Add nothing that cannot be acknowledged. */
        count = 0;
    if (status == 0 && count > 0)
        status = log_prepare(&log);
    for (int i = 0; i < count && status == 0; i++) {
        records[i].op.context = texts[i];
        records[i].done = acknowledge;
        status = log_append(&log, &records[i], texts[i], strlen(texts[i]));
    }
    if (log.runtime) /* Waits for the records. */
        quern_runtime_shutdown(log.runtime, QUERN_FOREVER, QUERN_FOREVER, NULL);
    free(records);
    status = status != 0 ? status : first_failure;
    if (status == LOG_DAMAGED)
        fprintf(stderr,
                "write_ahead_log: %s/records.log is damaged at byte %llu, and was left as it is; "
                "restore it, or truncate it there to give up the rest\n",
                directory, (unsigned long long)log.end);
    else if (status < 0)
        fprintf(stderr, "write_ahead_log: %s: %s\n", directory, quern_strerror(status));
    return status != 0;
}

/* On the simulator. Each record's number decides its bytes. */

enum {
    WRITERS = 4,
    POWER_LOSSES = 5,
    MOST_RECORDS = 1000
};

static struct {
    struct log log;
    unsigned started;
    bool acknowledged[MOST_RECORDS];
    bool found[MOST_RECORDS];
    bool invented; /* The log held something that was never appended, or held it twice. */
} trial;

static size_t make_text(char text[MOST_RECORD_BYTES], unsigned number) {
    size_t size = 4 + number * 331 % 900;
    memset(text, 'a' + (int)(number % 26), size);
    store((unsigned char *)text, number);
    return size;
}

static void note_found(const char *data, size_t size) {
    char text[MOST_RECORD_BYTES];
    unsigned number = size < 4 ? MOST_RECORDS : load((const unsigned char *)data);
    if (number >= trial.started || trial.found[number] || size != make_text(text, number) ||
        memcmp(text, data, size) != 0)
        trial.invented = true;
    else
        trial.found[number] = true;
}

static void write_next(struct record *record) {
    char text[MOST_RECORD_BYTES];
    if (trial.started < MOST_RECORDS)
        log_append(&trial.log, record, text, make_text(text, trial.started++));
}

static void note_acknowledged(struct record *record, int status) {
    if (status == 0) {
        trial.acknowledged[load(record->bytes + HEADER_BYTES)] = true;
        write_next(record);
    }
}

/* Returns NULL, or what went wrong. */
static const char *restart(quern_sim *sim) {
    memset(trial.found, 0, sizeof trial.found);
    quern_sim_set_faults(sim, &(quern_sim_faults){.short_transfers = 0.3});
    int status = log_open(&trial.log, ".", note_found);
    if (status == 0)
        status = log_prepare(&trial.log);
    if (status != 0)
        return status == LOG_DAMAGED ? "a torn tail was taken for damage" : quern_strerror(status);
    for (unsigned i = 0; i < trial.started; i++)
        if (trial.acknowledged[i] && !trial.found[i])
            return "an acknowledged record was lost";
    return trial.invented ? "the log holds a record that was never written" : NULL;
}

static void write_until_power_fails(quern_sim *sim) {
    static struct record writers[WRITERS];
    quern_sim_faults faults = {.stalls = 0.01, .overlaps = 0.3, .short_transfers = 0.3};
    faults.disk_errors = quern_sim_random(sim, 4) == 0 ? 0.05 : 0;
    faults.disk_bytes = quern_sim_random(sim, 4) == 0 ? quern_sim_random(sim, 20000) : 0;
    quern_sim_set_faults(sim, &faults);
    for (int i = 0; i < WRITERS; i++) {
        writers[i].done = note_acknowledged;
        write_next(&writers[i]);
    }
    quern_sim_run(sim, quern_sim_random(sim, 3 * QUERN_MILLISECOND));
    quern_sim_power_loss(sim, 1);
    quern_runtime_destroy(trial.log.runtime);
}

static int simulate(unsigned long seeds) {
    unsigned long long kept = 0;
    for (unsigned long seed = 1; seed <= seeds; seed++) {
        quern_sim *sim = NULL;
        memset(&trial, 0, sizeof trial);
        int status = quern_sim_create(&(quern_sim_config){.seed = seed}, &sim);
        const char *failure = status < 0 ? quern_strerror(status) : restart(sim);
        for (int i = 0; i < POWER_LOSSES && !failure; i++) {
            write_until_power_fails(sim);
            failure = restart(sim);
        }
        quern_sim_destroy(sim);
        if (failure) {
            fprintf(stderr, "write_ahead_log: seed %lu: %s\n", seed, failure);
            return 1;
        }
        for (unsigned i = 0; i < trial.started; i++)
            kept += trial.acknowledged[i];
    }
    printf("kept all %llu acknowledged records through %lu power losses\n", kept,
           seeds * POWER_LOSSES);
    return 0;
}

static int run(int argc, char **argv) {
    if (argc >= 2 && argv[1][0] != '-' && argv[1][0] != '\0')
        return add_records(argv[1], argv + 2, argc - 2);
    char *rest = "";
    long seeds = argc == 3 && strcmp(argv[1], "--simulate") == 0 ? strtol(argv[2], &rest, 10) : 0;
    if (seeds > 0 && seeds <= 100000000 && *rest == '\0')
        return simulate((unsigned long)seeds);
    bool help = argc == 2 && strcmp(argv[1], "--help") == 0;
    fputs("Usage: write_ahead_log DIRECTORY [RECORD...]\n"
          "       write_ahead_log --simulate SEEDS\n",
          help ? stdout : stderr);
    return help ? 0 : 2;
}

int main(int argc, char **argv) {
    int status = run(argc, argv);
    if (!ferror(stdout) && fclose(stdout) == 0)
        return status;
    fputs("write_ahead_log: cannot write to standard output\n", stderr);
    return 1;
}
