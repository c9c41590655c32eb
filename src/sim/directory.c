/* Names on a simulated disk. Paths are split at `/`, and relative ones start at the root. */
#include "sim/disk.h"

#include <stdlib.h>

enum {
    MOST_NAME_BYTES = 255
};

/* It stays once it has been removed, since the journal may point to it. */
struct name_entry {
    struct node *directory;
    struct node *node; /* NULL if there is no such name now. */
    char name[];
};

/* What one operation replaced. It holds the references. Only a rename has a second entry. */
struct change {
    struct name_entry *entries[2];
    struct node *before[2];
};

/* Where a path leads. */
struct place {
    struct node *directory;
    struct node *node;
    char name[MOST_NAME_BYTES + 1]; /* Empty if the path ends in the root, `.` or `..`. */
};

static struct node *make_node(struct disk *disk, quern_file_type type, uint32_t permissions) {
    struct node *node = sim_zeroed(sizeof *node);
    node->disk = disk;
    node->id = sim_new_id();
    node->type = type;
    node->permissions = permissions;
    node->modified_ns = sim_current()->now_ns;
    list_append(&disk->nodes, &node->link);
    return node;
}

static void free_node(struct node *node) {
    for (size_t i = 0; i < node->entry_count; i++)
        free(node->entries[i]);
    free(node->entries);
    free(node->current.bytes);
    free(node->synced.bytes);
    free(node);
}

void sim_node_release(struct node *node) {
    if (node && --node->references == 0 && node->type == QUERN_FILE_REGULAR) {
        node->disk->used -= node->current.size;
        link_remove(&node->link);
        free_node(node);
    }
}

struct disk *sim_disk_create(void) {
    struct disk *disk = sim_zeroed(sizeof *disk);
    list_init(&disk->nodes);
    disk->root = make_node(disk, QUERN_FILE_DIRECTORY, 0755);
    disk->root->parent = disk->root;
    disk->root->named = true;
    return disk;
}

void sim_disk_destroy(struct disk *disk) {
    FOR_EACH_IN_LIST(struct node, node, &disk->nodes, link)
        free_node(node);
    free(disk->journal);
    free(disk);
}

/* Returns NULL if there is none, and stores where it would go. */
static struct name_entry *search(const struct node *directory, const char *name, size_t *index) {
    size_t low = 0, high = directory->entry_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(name, directory->entries[middle]->name);
        if (order == 0)
            return directory->entries[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    *index = low;
    return NULL;
}

static struct name_entry *entry_at(const struct place *place) {
    struct node *directory = place->directory;
    size_t index = 0;
    struct name_entry *entry = search(directory, place->name, &index);
    if (entry)
        return entry;
    size_t size = strlen(place->name) + 1;
    entry = sim_zeroed(sizeof *entry + size);
    entry->directory = directory;
    memcpy(entry->name, place->name, size);
    struct name_entry **entries = directory->entries =
        sim_resize(directory->entries, (directory->entry_count + 1) * sizeof *entries);
    memmove(entries + index + 1, entries + index,
            (directory->entry_count++ - index) * sizeof *entries);
    return entries[index] = entry;
}

/* Succeeds also if only the last name is missing. */
static int find(struct machine *machine, const char *path, struct place *place) {
    *place = (struct place){.node = machine->host->disk->root};
    if (machine->dead || *path == '\0')
        return machine->dead ? QUERN_EIO : QUERN_ENOENT;
    for (size_t length, index; *(path += strspn(path, "/")); path += length) {
        struct node *directory = place->directory = place->node;
        length = strcspn(path, "/");
        if (!directory || directory->type != QUERN_FILE_DIRECTORY)
            return directory ? QUERN_ENOTDIR : QUERN_ENOENT;
        if (length > MOST_NAME_BYTES)
            return QUERN_ENAMETOOLONG;
        if (length <= 2 && strspn(path, ".") == length) {
            place->node = length == 2 ? directory->parent : directory;
            place->name[0] = '\0';
            continue;
        }
        memcpy(place->name, path, length);
        place->name[length] = '\0';
        struct name_entry *entry = search(directory, place->name, &index);
        place->node = entry ? entry->node : NULL;
    }
    return 0;
}

static int find_existing(struct machine *machine, const char *path, struct place *place) {
    int status = find(machine, path, place);
    return status == 0 && !place->node ? QUERN_ENOENT : status;
}

static int find_directory(struct backend *backend, const char *path, struct place *place) {
    int status = find_existing(machine_of(backend), path, place);
    return status == 0 && place->node->type != QUERN_FILE_DIRECTORY ? QUERN_ENOTDIR : status;
}

/* Moves no references. Returns what was there. */
static struct node *replace(struct name_entry *entry, struct node *node) {
    struct node *before = entry->node;
    if (before)
        before->named = false;
    if (node) {
        node->named = true;
        node->parent = entry->directory;
    }
    entry->node = node;
    entry->directory->modified_ns = sim_current()->now_ns;
    return before;
}

/* In one step, removes the name `from` and gives `node` the name `to`. Either may be NULL. */
static void change_names(struct disk *disk, const struct place *from, const struct place *to,
                         struct node *node) {
    struct change change = {{from ? entry_at(from) : NULL, to ? entry_at(to) : NULL}, {NULL}};
    if (from)
        change.before[0] = replace(change.entries[0], NULL);
    if (to) {
        node->references++;
        change.before[1] = replace(change.entries[1], node);
    }
    if (disk->journal_length == disk->journal_capacity) {
        disk->journal_capacity = 2 * disk->journal_capacity + 8;
        disk->journal = sim_resize(disk->journal, disk->journal_capacity * sizeof change);
    }
    disk->journal[disk->journal_length++] = change;
    sim_note(!from ? "create" : to ? "rename" : "remove", node->id, 0);
}

/* Makes the oldest `count` changes durable. */
static void commit(struct disk *disk, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (int j = 0; j < 2; j++)
            sim_node_release(disk->journal[i].before[j]);
    disk->journal_length -= count;
    if (count != 0)
        memmove(disk->journal, disk->journal + count, disk->journal_length * sizeof *disk->journal);
}

void sim_disk_lose_power(struct disk *disk) {
    commit(disk, (size_t)sim_below(disk->journal_length + 1));
    while (disk->journal_length != 0) {
        const struct change *change = &disk->journal[--disk->journal_length];
        for (int j = 1; j >= 0; j--)
            if (change->entries[j])
                sim_node_release(replace(change->entries[j], change->before[j]));
    }
    FOR_EACH_IN_LIST(struct node, node, &disk->nodes, link)
        sim_node_lose_power(node);
}

static bool touches(const struct change *change, const struct node *directory) {
    return (change->entries[0] && change->entries[0]->directory == directory) ||
           (change->entries[1] && change->entries[1]->directory == directory);
}

int sim_directory_sync(struct backend *backend, const char *path) {
    struct place place;
    int status = find_directory(backend, path, &place);
    if (status == 0 && sim_chance(sim_faults()->disk_errors))
        status = QUERN_EIO;
    sim_note("sync directory", status < 0 ? 0 : place.node->id, status);
    if (status < 0)
        return status;
    struct disk *disk = place.node->disk;
    size_t count = disk->journal_length;
    while (count != 0 && !touches(&disk->journal[count - 1], place.node))
        count--;
    commit(disk, count);
    return 0;
}

int sim_node_open(struct machine *machine, const char *path, unsigned flags, struct node **node) {
    struct place place;
    int status = (flags & QUERN_OPEN_CREATE ? find : find_existing)(machine, path, &place);
    if (status < 0)
        return status;
    if (place.node && (flags & QUERN_OPEN_EXCLUSIVE))
        return QUERN_EEXIST;
    if (place.node && place.node->type == QUERN_FILE_DIRECTORY)
        return QUERN_EISDIR;
    *node = place.node;
    if (!*node) {
        struct disk *disk = machine->host->disk;
        *node = make_node(disk, QUERN_FILE_REGULAR, flags & QUERN_OPEN_PRIVATE ? 0600 : 0644);
        change_names(disk, NULL, &place, *node);
    }
    (*node)->references++;
    return 0;
}

void sim_node_describe(const struct node *node, quern_file_info *info) {
    *info = (quern_file_info){.type = node->type,
                              .permissions = node->permissions,
                              .size = node->current.size,
                              .modified_ns = (int64_t)node->modified_ns,
                              .inode = node->id,
                              .links = node->named};
}

static int stat_path(struct backend *backend, const char *path, bool follow_links,
                     quern_file_info *info) {
    (void)follow_links; /* A simulated disk has no links. */
    struct place place;
    int status = find_existing(machine_of(backend), path, &place);
    if (status == 0)
        sim_node_describe(place.node, info);
    return status;
}

/* Whether what is there may make way for an operation on this type of node. */
static int check_removal(const struct place *place, quern_file_type type) {
    if (place->node->type != type)
        return type == QUERN_FILE_DIRECTORY ? QUERN_ENOTDIR : QUERN_EISDIR;
    for (size_t i = 0; i < place->node->entry_count; i++)
        if (place->node->entries[i]->node)
            return QUERN_ENOTEMPTY;
    return *place->name ? 0 : QUERN_EINVAL;
}

static bool is_within(const struct node *directory, const struct node *ancestor) {
    while (directory != ancestor && directory->parent != directory)
        directory = directory->parent;
    return directory == ancestor;
}

static int rename_path(struct backend *backend, const char *path, const char *new_path) {
    struct place from, to;
    int status = find_existing(machine_of(backend), path, &from);
    if (status == 0)
        status = find(machine_of(backend), new_path, &to);
    if (status != 0 || from.node == to.node)
        return status;
    if (!*from.name || !*to.name || is_within(to.directory, from.node))
        return QUERN_EINVAL;
    status = to.node ? check_removal(&to, from.node->type) : 0;
    if (status == 0)
        change_names(from.node->disk, &from, &to, from.node);
    return status;
}

static int remove_path(struct backend *backend, const char *path, quern_file_type type) {
    struct place place;
    int status = find_existing(machine_of(backend), path, &place);
    if (status == 0)
        status = check_removal(&place, type);
    if (status == 0)
        change_names(place.node->disk, &place, NULL, place.node);
    return status;
}

static int make_directory(struct backend *backend, const char *path) {
    struct disk *disk = machine_of(backend)->host->disk;
    struct place place;
    int status = find(machine_of(backend), path, &place);
    if (status < 0 || place.node)
        return status < 0 ? status : QUERN_EEXIST;
    change_names(disk, NULL, &place, make_node(disk, QUERN_FILE_DIRECTORY, 0755));
    return 0;
}

static int list_directory(struct backend *backend, const char *path, struct listing *listing) {
    struct place place;
    int status = find_directory(backend, path, &place);
    if (status < 0)
        return status;
    for (size_t i = 0; i < place.node->entry_count; i++) {
        const struct name_entry *entry = place.node->entries[i];
        if (entry->node && !listing_add(listing, entry->name, entry->node->type))
            return QUERN_ENOMEM;
    }
    return 0;
}

const struct path_calls sim_path_calls = {stat_path, rename_path, remove_path, make_directory,
                                          list_directory};
