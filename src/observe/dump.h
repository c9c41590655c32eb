/* The text of quern_runtime_dump. */
#ifndef OBSERVE_DUMP_H
#define OBSERVE_DUMP_H

#include "base/text.h"
#include "stream/io.h"

enum {
    DUMP_NAME_BYTES = 64
};

/* Returns text from the runtime's allocator, or NULL if memory has run out. */
char *dump_create(struct io *io);

/* One that is being written. */
struct dump {
    struct text text;
    struct io *io;
    uint64_t now_ns;
};

/* Scopes, fibers, and the operations that can be cancelled. Returns false if memory has run out. */
bool dump_add_tree(struct dump *dump);

/* The quoted name, if there is one, and then the age. */
void dump_add_name_and_age(struct dump *dump, const char *name, uint64_t started_ns);
void dump_add_seconds(struct dump *dump, uint64_t duration_ns);

#endif
