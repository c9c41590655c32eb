/* What has arrived on a pipe: frames, taken apart into messages that wait to be read. */
#ifndef COMPAT_PIPE_INBOX_H
#define COMPAT_PIPE_INBOX_H

#include "compat/handle.h"

enum frame_kind {
    FRAME_DATA,  /* `value` bytes follow. */
    FRAME_FLUSH, /* Asks for the next, with this value, once all before it has been read. */
    FRAME_FLUSHED,
    FRAME_DISCONNECT
};

struct frame {
    uint32_t kind, value;
};

struct pipe_inbox {
    struct link messages; /* Whole ones. */
    size_t unread;        /* Their bytes. */
    size_t count;
    struct pipe_message *partial;
    struct frame frame;
    size_t frame_bytes;

    /* The latest values of FRAME_FLUSH and FRAME_FLUSHED, and whether FRAME_DISCONNECT has come. */
    uint32_t flush, flushed;
    bool disconnected;
};

void compat_inbox_init(struct pipe_inbox *inbox);
void compat_inbox_clear(struct pipe_inbox *inbox);

/* Takes in any part of the stream. Returns false if it is no stream of frames, or without memory.
 */
bool compat_inbox_feed(struct pipe_inbox *inbox, const char *data, size_t size);

/* Copies from the first message, or unless `one_message` from as many as fit, and returns how many
 * bytes. `*left` is what remains of the last message that it looked at. */
size_t compat_inbox_copy(struct pipe_inbox *inbox, quern_slice to, bool one_message, bool consumes,
                         size_t *left);

#endif
