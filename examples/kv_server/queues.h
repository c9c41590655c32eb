/* Named queues of clients: the subscribers of each channel, and those that wait for each list. */
#ifndef KV_QUEUES_H
#define KV_QUEUES_H

#include "table.h"

struct client;
struct member;

struct member_list {
    struct member *first, *last;
};

/* It exists while it has members. */
struct queue {
    struct table_item item;
    struct member_list members;
    char name[];
};

enum member_link {
    IN_QUEUE,
    OF_CLIENT
};

/* A client's place in one queue. Both lists are in the order of joining. */
struct member {
    struct table_item item; /* Among its client's, by the queue's name. */
    struct member *previous[2], *next[2];
    struct queue *queue;
    struct client *client;
};

/* A client's places in one set of queues. Zeroed, it has none. */
struct memberships {
    struct table by_name;
    struct member_list all;
};

struct queues {
    const struct hash_key *hash_key;
    struct table by_name;
};

/* NULL if the queue is empty. */
struct member *queues_first(const struct queues *queues, struct text name);

/* These do nothing if the client is in the queue already, or is not in it. The name may be the
 * queue's own. */
void queues_join(struct queues *queues, struct text name, struct memberships *own,
                 struct client *client);
void queues_leave(struct queues *queues, struct text name, struct memberships *own);

#endif
