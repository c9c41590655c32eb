/* An intrusive, circular, doubly linked list. A link that is in no list has a NULL `next`. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>

struct link {
    struct link *next;
    struct link *previous;
};

static inline void list_init(struct link *list) {
    list->next = list->previous = list;
}

static inline bool list_is_empty(const struct link *list) {
    return list->next == list;
}

static inline bool link_is_listed(const struct link *link) {
    return link->next != NULL;
}

static inline void list_append(struct link *list, struct link *link) {
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

static inline void list_prepend(struct link *list, struct link *link) {
    list_append(list->next, link);
}

static inline void link_remove(struct link *link) {
    assert(link_is_listed(link));
    link->previous->next = link->next;
    link->next->previous = link->previous;
    link->next = NULL;
}

/* Moves all of `from`, which is not empty, into `to`, which is. */
static inline void list_move(struct link *from, struct link *to) {
    *to = *from;
    to->next->previous = to->previous->next = to;
    list_init(from);
}

#endif
