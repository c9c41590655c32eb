#include "table.h"

enum {
    FIRST_BITS = 2
};

static inline uint64_t rotate(uint64_t word, int bits) {
    return word << bits | word >> (64 - bits);
}

static inline void sip_round(uint64_t v[4]) {
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[0] = rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
}

static inline void sip_add(uint64_t v[4], uint64_t word) {
    v[3] ^= word;
    sip_round(v);
    v[0] ^= word;
}

uint64_t hash_text(const struct hash_key *key, struct text text) {
    uint64_t v[] = {
        key->words[0] ^ UINT64_C(0x736f6d6570736575), key->words[1] ^ UINT64_C(0x646f72616e646f6d),
        key->words[0] ^ UINT64_C(0x6c7967656e657261), key->words[1] ^ UINT64_C(0x7465646279746573)};
    size_t at = 0;
    for (; text.size - at >= 8; at += 8)
        sip_add(v, load64(text.data + at));
    uint64_t last = (uint64_t)text.size << 56;
    for (; at < text.size; at++)
        last |= (uint64_t)(unsigned char)text.data[at] << at % 8 * 8;
    sip_add(v, last);
    v[2] ^= 0xff;
    for (int i = 0; i < 3; i++)
        sip_round(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

static size_t bucket_count(const struct table *table) {
    return table->buckets ? (size_t)1 << table->bits : 0;
}

static struct table_item **bucket_of(const struct table *table, uint64_t hash) {
    return &table->buckets[hash >> (64 - table->bits)];
}

struct table_item *table_find(const struct table *table, uint64_t hash, struct text name) {
    struct table_item *item = table->buckets ? *bucket_of(table, hash) : NULL;
    while (item && (item->hash != hash || item->name.size != name.size ||
                    memcmp(item->name.data, name.data, name.size) != 0))
        item = item->next;
    return item;
}

void table_prefetch(const struct table *table, const uint64_t *hashes, size_t count) {
    if (!table->buckets)
        return;
    for (size_t i = 0; i < count; i++)
        (void)*(struct table_item *volatile *)bucket_of(table, hashes[i]);
    for (size_t i = 0; i < count; i++) {
        const volatile struct table_item *item = *bucket_of(table, hashes[i]);
        if (item)
            (void)item->hash;
    }
}

static void link_item(struct table *table, struct table_item *item) {
    struct table_item **bucket = bucket_of(table, item->hash);
    item->next = *bucket;
    *bucket = item;
}

static void grow(struct table *table) {
    struct table old = *table;
    table->bits = old.buckets ? old.bits + 1 : FIRST_BITS;
    size_t size = sizeof *table->buckets << table->bits;
    table->buckets = memset(resize(NULL, size), 0, size);
    for (size_t i = 0; i < bucket_count(&old); i++) {
        for (struct table_item *item = old.buckets[i], *next; item; item = next) {
            next = item->next;
            link_item(table, item);
        }
    }
    free(old.buckets);
}

void table_add(struct table *table, struct table_item *item) {
    if (table->count++ >= bucket_count(table) / 2)
        grow(table);
    link_item(table, item);
}

void table_remove(struct table *table, struct table_item *item) {
    struct table_item **link = bucket_of(table, item->hash);
    while (*link != item)
        link = &(*link)->next;
    *link = item->next;
    table->count--;
}

struct table_item *table_scan(const struct table *table, uint64_t *cursor) {
    if (!table->buckets)
        return NULL;
    struct table_item *first = *bucket_of(table, *cursor);
    *cursor += UINT64_C(1) << (64 - table->bits);
    return first;
}

void table_free(struct table *table) {
    free(table->buckets);
    *table = (struct table){0};
}
