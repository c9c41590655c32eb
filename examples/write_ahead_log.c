/* write_ahead_log DIRECTORY [RECORD...]: prints the records of DIRECTORY/records.log, adds those
 * given, and acknowledges each once it is durable.
 * write_ahead_log --simulate SEEDS: runs the same log through simulated power loss.
 *
 * A record is a checksum, a length and that many bytes. It is acknowledged after its append and
 * then a sync. Recovery cuts the log at the first record that is not whole. */
#include <quern.h>
#include <quern/sim.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_BYTES = 8,
    MOST_RECORD_BYTES = 4096,
    MOST_PATH_BYTES = 4096
};

struct log {
    quern_runtime *runtime;
    quern_executor *strand; /* For every record's callbacks. */
    quern_port *port;       /* For the steps of recovery, which the main thread waits for. */
    quern_handle *file;
};

struct record {
    quern_op op;
    void (*done)(struct record *record, int status);
    unsigned char bytes[HEADER_BYTES + MOST_RECORD_BYTES];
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

static void on_synced(quern_op *op) {
    struct record *record = QUERN_CONTAINER_OF(op, struct record, op);
    record->done(record, op->status);
}

/* Syncs that wait together share one system call, so there is no batching to write here. */
static void on_appended(quern_op *op) {
    if (op->status < 0)
        on_synced(op);
    else
        quern_file_sync(op, op->handle, QUERN_SYNC_DATA, on_synced);
}

/* `size` is at most MOST_RECORD_BYTES. A record that fails may be in the log all the same. */
static void log_append(struct log *log, struct record *record, const char *data, size_t size) {
    store(record->bytes + 4, (uint32_t)size);
    memcpy(record->bytes + HEADER_BYTES, data, size);
    store(record->bytes, checksum(record->bytes + 4, 4 + size));
    quern_file_append(&record->op, log->file, record->bytes, HEADER_BYTES + size, on_appended);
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

/* Stores where the whole records end. */
static int replay_records(struct log *log, replay_fn *replay, uint64_t *end) {
    unsigned char bytes[HEADER_BYTES + MOST_RECORD_BYTES];
    quern_op op = {0};
    for (*end = 0;;) {
        int status = await(
            log, quern_file_read(to_port(log, &op), log->file, bytes, sizeof bytes, *end, NULL));
        if (status < 0 || op.bytes < HEADER_BYTES)
            return status;
        size_t size = load(bytes + 4);
        if (size > op.bytes - HEADER_BYTES || load(bytes) != checksum(bytes + 4, 4 + size))
            return 0;
        replay((const char *)bytes + HEADER_BYTES, size);
        *end += HEADER_BYTES + size;
    }
}

/* The last run may have died before it made the file's name durable, so every run does that. */
static int recover(struct log *log, const char *directory, replay_fn *replay) {
    char path[MOST_PATH_BYTES];
    if ((size_t)snprintf(path, sizeof path, "%s/records.log", directory) >= sizeof path)
        return QUERN_ENAMETOOLONG;
    quern_op op = {0};
    uint64_t end = 0;
    unsigned flags = QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE;
    int status = await(log, quern_file_open(to_port(log, &op), log->strand, path, flags, NULL));
    quern_handle *file = log->file = op.opened;
    if (status == 0)
        status = await(log, quern_file_lock(to_port(log, &op), file, QUERN_LOCK_EXCLUSIVE, NULL));
    if (status == 0)
        status = replay_records(log, replay, &end);
    if (status == 0)
        status = await(log, quern_file_truncate(to_port(log, &op), file, end, NULL));
    if (status == 0)
        status = await(log, quern_file_sync(to_port(log, &op), file, QUERN_SYNC_ALL, NULL));
    if (status == 0)
        status = await(log, quern_directory_sync(to_port(log, &op), log->strand, directory, NULL));
    return status;
}

/* Whatever it returns, destroy the runtime afterwards, which frees the rest. */
static int log_open(struct log *log, const char *directory, replay_fn *replay) {
    *log = (struct log){0};
    int status = quern_runtime_create(NULL, &log->runtime);
    if (status == 0)
        status = quern_strand_create(quern_pool(log->runtime), &log->strand);
    if (status == 0)
        status = quern_port_create(log->runtime, 1, &log->port);
    return status < 0 ? status : recover(log, directory, replay);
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
    for (int i = 0; i < count && status == 0; i++) {
        records[i].op.context = texts[i];
        records[i].done = acknowledge;
        log_append(&log, &records[i], texts[i], strlen(texts[i]));
    }
    if (log.runtime) /* Waits for the records. */
        quern_runtime_shutdown(log.runtime, QUERN_FOREVER, QUERN_FOREVER, NULL);
    free(records);
    status = status < 0 ? status : first_failure;
    if (status < 0)
        fprintf(stderr, "write_ahead_log: %s: %s\n", directory, quern_strerror(status));
    return status < 0;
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
    if (status < 0)
        return quern_strerror(status);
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

int main(int argc, char **argv) {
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
