#include "compat/io/pipe_inbox.h"

struct pipe_message {
    struct link link;
    size_t size;
    size_t done; /* How much has arrived, and once it is whole, how much has been read. */
    char data[];
};

void compat_inbox_init(struct pipe_inbox *inbox) {
    *inbox = (struct pipe_inbox){0};
    list_init(&inbox->messages);
}

void compat_inbox_clear(struct pipe_inbox *inbox) {
    FOR_EACH_IN_LIST(struct pipe_message, message, &inbox->messages, link)
        free(message);
    free(inbox->partial);
    compat_inbox_init(inbox);
}

static bool take_frame(struct pipe_inbox *inbox, struct frame frame) {
    size_t whole;
    switch (frame.kind) {
    case FRAME_DATA:
        if (__builtin_add_overflow(sizeof *inbox->partial, frame.value, &whole) ||
            !(inbox->partial = malloc(whole)))
            return false;
        *inbox->partial = (struct pipe_message){.size = frame.value};
        return true;
    case FRAME_FLUSH:
        inbox->flush = frame.value;
        return true;
    case FRAME_FLUSHED:
        inbox->flushed = frame.value;
        return true;
    default:
        inbox->disconnected = frame.kind == FRAME_DISCONNECT;
        return inbox->disconnected;
    }
}

/* Moves bytes from `from` until `to` has `size`, and returns whether it has. */
static bool fill(void *to, size_t *done, size_t size, quern_slice *from) {
    size_t part = min(from->size, size - *done);
    memcpy((char *)to + *done, from->data, part);
    *from = (quern_slice){(char *)from->data + part, from->size - part};
    return (*done += part) == size;
}

bool compat_inbox_feed(struct pipe_inbox *inbox, const char *data, size_t size) {
    quern_slice rest = {(char *)data, size};
    while (rest.size != 0) {
        if (!inbox->partial &&
            fill(&inbox->frame, &inbox->frame_bytes, sizeof inbox->frame, &rest)) {
            inbox->frame_bytes = 0;
            if (!take_frame(inbox, inbox->frame))
                return false;
        }
        struct pipe_message *message = inbox->partial;
        if (message && fill(message->data, &message->done, message->size, &rest)) {
            message->done = 0;
            list_append(&inbox->messages, &message->link);
            inbox->partial = NULL;
            inbox->unread += message->size;
            inbox->count++;
        }
    }
    return true;
}

size_t compat_inbox_copy(struct pipe_inbox *inbox, quern_slice to, bool one_message, bool consumes,
                         size_t *left) {
    size_t copied = 0;
    *left = 0;
    FOR_EACH_IN_LIST(struct pipe_message, message, &inbox->messages, link) {
        size_t part = min(to.size - copied, message->size - message->done);
        if (part != 0)
            memcpy((char *)to.data + copied, message->data + message->done, part);
        copied += part;
        *left = message->size - message->done - part;
        if (consumes) {
            message->done += part;
            inbox->unread -= part;
        }
        if (consumes && *left == 0) {
            link_remove(&message->link);
            free(message);
            inbox->count--;
        }
        if (one_message || copied == to.size)
            break;
    }
    return copied;
}
