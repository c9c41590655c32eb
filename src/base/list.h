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

/* The item that has `link` at `offset`, or NULL if `link` is the list itself. */
static inline void *list_item(const struct link *list, struct link *link, size_t offset) {
    return link == list ? NULL : (char *)link - offset;
}

static inline struct link *list_take_first(struct link *list) {
    struct link *link = list->next;
    list->next = link->next;
    list->next->previous = list;
    if (link != list)
        link->next = NULL;
    return link;
}

/* These are for a list of `type`, linked through `member`. The first two give NULL if it is empty.
 */
#define FIRST_IN_LIST(type, list, member)                                                          \
    ((type *)list_item(list, (list)->next, offsetof(type, member)))
#define TAKE_FROM_LIST(type, list, member)                                                         \
    ((type *)list_item(list, list_take_first(list), offsetof(type, member)))

/* The body may remove or free `item`, but no other. */
#define FOR_EACH_IN_LIST(type, item, list, member)                                                 \
    for (type *item = FIRST_IN_LIST(type, list, member), *item##_next;                             \
         item && (item##_next = list_item(list, item->member.next, offsetof(type, member)), true); \
         item = item##_next)

#endif
