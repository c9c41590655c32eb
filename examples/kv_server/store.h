/* The keys and their values, in memory. Commands and recovery both change it by store_change(). */
#ifndef KV_STORE_H
#define KV_STORE_H

#include "change.h"
#include "expiry.h"
#include "table.h"

/* A string, or a list that is not empty. */
struct entry {
    struct table_item item;
    struct expiry expiry;
    struct value *first; /* The string, or the list's first element. */
    struct value *last;  /* NULL for a string. */
    size_t length;       /* How many values it has. */
    char key[];
};

static inline bool entry_is_list(const struct entry *entry) {
    return entry->last != NULL;
}

/* Set the first four fields, and zero the rest. */
struct store {
    struct hash_key hash_key;
    int64_t (*now_ms)(void);
    /* May be NULL. It is told of each change, and of its key's hash. */
    void (*on_change)(const struct change *change, uint64_t hash, void *context);
    void *context;
    struct table entries;
    struct expiries expiries;
    uint64_t encoded_bytes; /* What a whole store_scan() would give. */
};

/* NULL if there is none. A key that has expired is deleted first. */
struct entry *store_find(struct store *store, struct text key);

/* Returns false, and does nothing, if the change is unknown or does not suit its key. It ignores
 * expiry, so look at the key with store_find() first, unless this sets it. */
bool store_change(struct store *store, enum change_type type, struct text key, struct text value);

void store_expire(struct store *store, struct text key, int64_t time_ms);

/* Deletes up to `most` keys that have expired. */
void store_delete_expired(struct store *store, size_t most);

/* Encodes the changes that would make one bucket's keys again. `cursor` is table_scan()'s. */
void store_scan(const struct store *store, uint64_t *cursor, struct buffer *changes);

void store_free(struct store *store);

#endif
