/* Intrusive circular lists. A link that is in no list points to itself. */
#ifndef COMPAT_LIST_H
#define COMPAT_LIST_H

#include <stdbool.h>

struct link {
    struct link *next, *previous;
};

static inline void list_init(struct link *list) {
    list->next = list->previous = list;
}

static inline bool list_is_empty(const struct link *list) {
    return list->next == list;
}

static inline void list_append(struct link *list, struct link *link) {
    *link = (struct link){list, list->previous};
    list->previous->next = link;
    list->previous = link;
}

static inline void link_remove(struct link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

#endif
