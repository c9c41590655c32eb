/* SUBSCRIBE, UNSUBSCRIBE and PUBLISH. A publisher never waits for a subscriber: one that falls too
 * far behind is dropped. */
#ifndef KV_CHANNELS_H
#define KV_CHANNELS_H

#include "client.h"

void channels_subscribe(struct client *client);
void channels_unsubscribe(struct client *client);
void channels_publish(struct client *client);

static inline bool channels_has_any(const struct client *client) {
    return client->channels.all.first != NULL;
}

/* Ends all its subscriptions. */
void channels_leave(struct client *client);

#endif
