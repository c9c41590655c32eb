#include "queues.h"

#include <quern.h>

static void append(struct member_list *list, enum member_link link, struct member *member) {
    member->previous[link] = list->last;
    *(list->last ? &list->last->next[link] : &list->first) = member;
    list->last = member;
}

static void take_out(struct member_list *list, enum member_link link, struct member *member) {
    struct member *previous = member->previous[link], *next = member->next[link];
    *(previous ? &previous->next[link] : &list->first) = next;
    *(next ? &next->previous[link] : &list->last) = previous;
}

static struct queue *find_queue(const struct queues *queues, uint64_t hash, struct text name) {
    struct table_item *item = table_find(&queues->by_name, hash, name);
    return item ? QUERN_CONTAINER_OF(item, struct queue, item) : NULL;
}

struct member *queues_first(const struct queues *queues, struct text name) {
    struct queue *queue = find_queue(queues, hash_text(queues->hash_key, name), name);
    return queue ? queue->members.first : NULL;
}

void queues_join(struct queues *queues, struct text name, struct memberships *own,
                 struct client *client) {
    uint64_t hash = hash_text(queues->hash_key, name);
    if (table_find(&own->by_name, hash, name))
        return;
    struct queue *queue = find_queue(queues, hash, name);
    if (!queue) {
        queue = resize(NULL, sizeof *queue + name.size);
        *queue = (struct queue){.item = {.hash = hash, .name = {queue->name, name.size}}};
        memcpy(queue->name, name.data, name.size);
        table_add(&queues->by_name, &queue->item);
    }
    struct member *member = resize(NULL, sizeof *member);
    *member = (struct member){.item = queue->item, .queue = queue, .client = client};
    table_add(&own->by_name, &member->item);
    append(&queue->members, IN_QUEUE, member);
    append(&own->all, OF_CLIENT, member);
}

void queues_leave(struct queues *queues, struct text name, struct memberships *own) {
    struct table_item *item = table_find(&own->by_name, hash_text(queues->hash_key, name), name);
    if (!item)
        return;
    struct member *member = QUERN_CONTAINER_OF(item, struct member, item);
    struct queue *queue = member->queue;
    table_remove(&own->by_name, item);
    take_out(&queue->members, IN_QUEUE, member);
    take_out(&own->all, OF_CLIENT, member);
    free(member);
    if (!own->all.first)
        table_free(&own->by_name);
    if (!queue->members.first) {
        table_remove(&queues->by_name, &queue->item);
        free(queue);
    }
}
