/* Commands on strings, and on keys of any type. */
#ifndef KV_KEYS_H
#define KV_KEYS_H

#include "client.h"

#define WRONG_TYPE "WRONGTYPE Operation against a key holding the wrong kind of value"

void keys_get(struct client *client);
void keys_set(struct client *client);
void keys_increment(struct client *client);
void keys_delete(struct client *client);
void keys_expire(struct client *client);
void keys_time_to_live(struct client *client);

#endif
