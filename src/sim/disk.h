/* A simulated disk: its names (directory.c) and its files' contents (file.c).
 *
 * A file has the contents that reads see, and those of its last sync. Changes to names are kept in
 * a journal until a directory is synced. Power loss mixes the two contents sector by sector, and
 * undoes some last part of the journal, so a rename happens whole or not at all. */
#ifndef SIM_DISK_H
#define SIM_DISK_H

#include "sim/machine.h"

struct contents {
    char *bytes;
    size_t size;
    size_t capacity;
};

/* A file or a directory. */
struct node {
    struct link link;
    struct disk *disk;
    uint64_t id;
    quern_file_type type;
    uint32_t permissions;
    uint64_t modified_ns;
    bool named;

    /* A file's. It goes with its last name, journal entry and handle. */
    size_t references;
    struct contents current, synced;
    size_t dirty_start, dirty_end; /* Outside this range the two agree. */
    uint32_t sharers;
    bool locked;

    /* A directory's. It stays, with its entries, as long as the disk. */
    struct node *parent;
    struct name_entry **entries; /* By name. */
    size_t entry_count;
};

struct disk {
    struct link nodes;
    struct node *root;
    uint64_t used;
    struct change *journal;
    size_t journal_length;
    size_t journal_capacity;
};

struct disk *sim_disk_create(void);
void sim_disk_destroy(struct disk *disk);
void sim_disk_lose_power(struct disk *disk);

/* Finds or makes the file, as `flags` say, and adds a reference. Returns a status. */
int sim_node_open(struct machine *machine, const char *path, unsigned flags, struct node **node);
void sim_node_release(struct node *node);
void sim_node_describe(const struct node *node, quern_file_info *info);
void sim_node_lose_power(struct node *node);

extern const struct path_calls sim_path_calls;

/* Of struct system_calls. */
int sim_directory_sync(struct backend *backend, const char *path);
int sim_file_open(struct backend *backend, const char *path, unsigned flags,
                  struct endpoint *endpoint);
int sim_file_control(const struct endpoint *endpoint, const struct file_control *control);
/* Another descriptor, without the lock. No runtime has it until it is given to one. */
quern_native sim_file_copy(const struct endpoint *endpoint);
void sim_file_give(const struct endpoint *endpoint, struct machine *machine);
void sim_file_close(const struct endpoint *endpoint);

/* These return a status. */
int sim_file_call(struct request *request);
int sim_file_read(const struct endpoint *endpoint, const quern_slice *slices, size_t size,
                  uint64_t offset, size_t *bytes);

uint64_t sim_file_id(const struct endpoint *endpoint);

#endif
