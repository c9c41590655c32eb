/* A name's hash picks a set, which has a lock and a few places.
 *
 * Emptying it every second lets go of deleted files, and means that a hit's path was used so
 * recently that checking it does not wait for a disk. */
#include "cache.h"

#include "common/descriptors.h"

#include <string.h>

enum {
    SETS = 128,
    PLACES = 8
};

static struct set {
    uv_mutex_t lock;
    struct document *places[PLACES];
    unsigned evictions;
} sets[SETS];

/* Most descriptors must be left for clients, and for the files that they are being sent. */
static uint64_t most_open_files;
static atomic_uint open_files;

static atomic_bool stopped;
static quern_timer *emptying;

static struct set *lock_set(const char *name) {
    uint32_t hash = 2166136261U; /* FNV-1a. */
    for (; *name != '\0'; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    struct set *set = &sets[hash % SETS];
    uv_mutex_lock(&set->lock);
    return set;
}

/* The place that holds `name`, or else the first free one, or else NULL. Places fill in order. */
static struct document **find_place(struct set *set, const char *name) {
    for (struct document **place = set->places; place < set->places + PLACES; place++) {
        if (*place == NULL || strcmp((*place)->name, name) == 0)
            return place;
    }
    return NULL;
}

struct document *cache_find(const char *name) {
    struct set *set = lock_set(name);
    struct document **place = find_place(set, name);
    struct document *document = place != NULL && *place != NULL ? document_retain(*place) : NULL;
    uv_mutex_unlock(&set->lock);
    if (document == NULL || document_is_current(document))
        return document;
    document_release(document);
    return NULL;
}

/* Under the lock of the place's set. `document` may be NULL. */
static void fill_place(struct document **place, struct document *document) {
    if (*place != NULL && (*place)->file != NULL)
        atomic_fetch_sub(&open_files, 1);
    if (document != NULL && document->file != NULL)
        atomic_fetch_add(&open_files, 1);
    document_release(*place);
    *place = document != NULL ? document_retain(document) : NULL;
}

void cache_add(struct document *document) {
    struct set *set = lock_set(document->name);
    bool has_room = document->file == NULL || atomic_load(&open_files) < most_open_files;
    if (has_room && document->is_settled && !atomic_load(&stopped)) {
        struct document **place = find_place(set, document->name);
        if (place == NULL)
            place = &set->places[set->evictions++ % PLACES];
        fill_place(place, document);
    }
    uv_mutex_unlock(&set->lock);
}

static void empty(quern_timer *timer, void *context) {
    (void)timer;
    (void)context;
    for (struct set *set = sets; set < sets + SETS; set++) {
        uv_mutex_lock(&set->lock);
        for (size_t i = 0; i < PLACES; i++)
            fill_place(&set->places[i], NULL);
        uv_mutex_unlock(&set->lock);
    }
}

bool cache_start(quern_runtime *runtime) {
    most_open_files = descriptors_available() / 4;
    for (size_t i = 0; i < SETS; i++) {
        if (uv_mutex_init(&sets[i].lock) < 0)
            return false;
    }
    return quern_timer_create(quern_pool(runtime), empty, NULL, &emptying) == 0 &&
           quern_timer_start(emptying, QUERN_SECOND, QUERN_SECOND) == 0;
}

void cache_stop(void) {
    atomic_store(&stopped, true);
    quern_timer_destroy(emptying);
    empty(NULL, NULL);
}
