#include "store.h"

#include <quern.h>

static struct entry *entry_of(struct table_item *item) {
    return item ? QUERN_CONTAINER_OF(item, struct entry, item) : NULL;
}

static uint64_t encoded_size(const struct entry *entry, size_t value_size) {
    return (uint64_t)CHANGE_HEADER_BYTES + entry->item.name.size + value_size;
}

static struct entry *add_entry(struct store *store, uint64_t hash, struct text key) {
    struct entry *entry = resize(NULL, sizeof *entry + key.size);
    *entry = (struct entry){.item = {.hash = hash, .name = {entry->key, key.size}}};
    memcpy(entry->key, key.data, key.size);
    table_add(&store->entries, &entry->item);
    return entry;
}

static void add_value(struct store *store, struct entry *entry, enum change_type type,
                      struct text text) {
    struct value *value = value_create(text);
    if (type == CHANGE_PUSH_BACK && entry->last) {
        entry->last = entry->last->next = value;
    } else {
        value->next = entry->first;
        entry->first = value;
        if (!entry->last && (type == CHANGE_PUSH_BACK || type == CHANGE_PUSH_FRONT))
            entry->last = value;
    }
    entry->length++;
    store->encoded_bytes += encoded_size(entry, text.size);
}

static void remove_first_value(struct store *store, struct entry *entry) {
    struct value *value = entry->first;
    entry->first = value->next;
    if (--entry->length == 0)
        entry->last = NULL;
    store->encoded_bytes -= encoded_size(entry, value->size);
    value_release(value);
}

static void empty(struct store *store, struct entry *entry) {
    while (entry->first)
        remove_first_value(store, entry);
    if (entry->expiry.place != 0) {
        expiry_clear(&store->expiries, &entry->expiry);
        store->encoded_bytes -= encoded_size(entry, EXPIRY_BYTES);
    }
}

static bool suits(const struct change *change, const struct entry *entry) {
    switch (change->type) {
    case CHANGE_SET:
        return true;
    case CHANGE_REPLACE:
        return !entry || !entry_is_list(entry);
    case CHANGE_DELETE:
        return entry != NULL;
    case CHANGE_EXPIRE:
        return entry && change->value.size == EXPIRY_BYTES;
    case CHANGE_PUSH_BACK:
    case CHANGE_PUSH_FRONT:
        return !entry || entry_is_list(entry);
    case CHANGE_POP_FRONT:
        return entry && entry_is_list(entry);
    }
    return false;
}

bool store_change(struct store *store, enum change_type type, struct text key, struct text value) {
    struct change change = {type, key, value};
    uint64_t hash = hash_text(&store->hash_key, key);
    struct entry *entry = entry_of(table_find(&store->entries, hash, key));
    if (!suits(&change, entry))
        return false;
    if (store->on_change)
        store->on_change(&change, hash, store->context);
    if (!entry)
        entry = add_entry(store, hash, key);

    if (type == CHANGE_SET || type == CHANGE_DELETE)
        empty(store, entry);
    else if (entry->first && (type == CHANGE_REPLACE || type == CHANGE_POP_FRONT))
        remove_first_value(store, entry);

    if (type == CHANGE_EXPIRE) {
        store->encoded_bytes += entry->expiry.place == 0 ? encoded_size(entry, EXPIRY_BYTES) : 0;
        expiry_set(&store->expiries, &entry->expiry, (int64_t)load64(value.data));
    } else if (type != CHANGE_DELETE && type != CHANGE_POP_FRONT) {
        add_value(store, entry, type, value);
    } else if (!entry->first) {
        empty(store, entry);
        table_remove(&store->entries, &entry->item);
        free(entry);
    }
    return true;
}

void store_expire(struct store *store, struct text key, int64_t time_ms) {
    char time[EXPIRY_BYTES];
    store64(time, (uint64_t)time_ms);
    store_change(store, CHANGE_EXPIRE, key, (struct text){time, sizeof time});
}

static bool delete_if_expired(struct store *store, struct entry *entry) {
    return entry->expiry.place != 0 && entry->expiry.time_ms <= store->now_ms() &&
           store_change(store, CHANGE_DELETE, entry->item.name, text_of(""));
}

struct entry *store_find(struct store *store, struct text key) {
    struct entry *entry =
        entry_of(table_find(&store->entries, hash_text(&store->hash_key, key), key));
    return entry && !delete_if_expired(store, entry) ? entry : NULL;
}

void store_delete_expired(struct store *store, size_t most) {
    for (struct expiry *first; most > 0 && (first = expiry_first(&store->expiries)); most--)
        if (!delete_if_expired(store, QUERN_CONTAINER_OF(first, struct entry, expiry)))
            break;
}

void store_scan(const struct store *store, uint64_t *cursor, struct buffer *changes) {
    for (struct table_item *item = table_scan(&store->entries, cursor); item; item = item->next) {
        const struct entry *entry = entry_of(item);
        enum change_type type = entry_is_list(entry) ? CHANGE_PUSH_BACK : CHANGE_SET;
        for (const struct value *value = entry->first; value; value = value->next)
            change_encode(&(struct change){type, item->name, value_text(value)}, changes);
        if (entry->expiry.place != 0) {
            char time[EXPIRY_BYTES];
            store64(time, (uint64_t)entry->expiry.time_ms);
            change_encode(&(struct change){CHANGE_EXPIRE, item->name, {time, sizeof time}},
                          changes);
        }
    }
}

void store_free(struct store *store) {
    uint64_t cursor = 0;
    do {
        for (struct table_item *item = table_scan(&store->entries, &cursor), *next; item;
             item = next) {
            next = item->next;
            empty(store, entry_of(item));
            free(entry_of(item));
        }
    } while (cursor != 0);
    table_free(&store->entries);
    free(store->expiries.heap);
}
