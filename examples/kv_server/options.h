/* What the server takes from outside: from the command line and the OS, or from a test. */
#ifndef KV_OPTIONS_H
#define KV_OPTIONS_H

#include "table.h"

#include <quern.h>

struct options {
    const char *host; /* Numeric, or NULL for 127.0.0.1. */
    uint16_t port;
    const quern_stream_layer *layer; /* May be NULL. */
    const char *directory;           /* NULL for no log. */
    /* The log is rewritten when it is this much longer than twice what the data need. */
    uint64_t log_slack_bytes;
    struct hash_key hash_key;
    int64_t (*now_ms)(void); /* Since the start of 1970. */
    /* Returns false, having reported why, to stop the server. */
    bool (*on_listen)(quern_runtime *runtime, const quern_address *address);
    /* Like printf, for one line. */
    void (*report)(const char *format, ...);
};

#endif
