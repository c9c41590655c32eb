/* Where the messages are: a list of their keys, and a source to read them from. */
#ifndef MAIL_SEARCH_STORE_H
#define MAIL_SEARCH_STORE_H

#include <quern.h>

struct store {
    quern_byte_source source;
    quern_byte_source indexes; /* Of mailboxes, by name. Zero if the store has none. */
    char **keys;
    size_t count, room;
    size_t left_out;  /* Messages that could not be listed, each with a line that said why. */
    size_t most_open; /* How many directories or messages may be open at once. */
    bool lost;        /* It has failed as a whole, and said why with program_fail(). */
};

/* Each fills in `store`, and then calls `on_listed` on `strand`, also if it is lost. */
void maildir_open(struct store *store, const char *path, quern_executor *strand,
                  void (*on_listed)(void));
bool maildir_is_message(const quern_directory_entry *entry);
/* Each index is a line of counts, without its end. `top` is the Maildir, and must stay valid. */
quern_byte_source mailbox_indexes(const char *top);
/* `address` is HOST:PORT, perhaps followed by /PREFIX. */
void redis_open(struct store *store, const char *address, quern_executor *strand,
                void (*on_listed)(void));
/* Once the runtime is gone. */
void redis_free(void);

/* Makes each open and read of `store` wait first, as if it were far away. */
void store_add_latency(struct store *store, uint64_t latency_ns);

/* Takes `key`, which came from malloc and may be NULL for want of memory. */
void store_add_key(struct store *store, char *key);
/* Sorts the keys by their bytes, and drops repeats. */
void store_sort(struct store *store);
void store_free(struct store *store);

#endif
