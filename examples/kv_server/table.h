/* A hash table of items that the caller owns.
 *
 * Clients choose the names, so the hash has a secret key. A bucket is chosen by the hash's high
 * bits, which keeps items in the order of their hashes when the table grows. */
#ifndef KV_TABLE_H
#define KV_TABLE_H

#include "bytes.h"

struct hash_key {
    uint64_t words[2];
};

/* SipHash-1-3. */
uint64_t hash_text(const struct hash_key *key, struct text text);

struct table_item {
    struct table_item *next; /* In its bucket. */
    uint64_t hash;
    struct text name;
};

/* Zeroed, it is empty. */
struct table {
    struct table_item **buckets;
    unsigned bits;
    size_t count;
};

struct table_item *table_find(const struct table *table, uint64_t hash, struct text name);

/* Brings the items with these hashes into the processor's cache. A lookup waits for memory several
 * times in turn; here those waits overlap. */
void table_prefetch(const struct table *table, const uint64_t *hashes, size_t count);

/* The table must not have the item's name. */
void table_add(struct table *table, struct table_item *item);
void table_remove(struct table *table, struct table_item *item);

/* Returns the bucket whose hashes begin at `*cursor`, and moves that past them. A scan starts at 0,
 * and has ended when it is 0 again. The table may change between calls, unless it is freed. */
struct table_item *table_scan(const struct table *table, uint64_t *cursor);

/* Leaves it empty, and its items alone. */
void table_free(struct table *table);

#endif
