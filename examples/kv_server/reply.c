#include "reply.h"

enum {
    MOST_QUOTED_BYTES = 64
};

static void add_number_line(struct replies *replies, char type, int64_t number) {
    char digits[INTEGER_TEXT_SIZE];
    struct text text = integer_to_text(number, digits);
    *buffer_extend(&replies->bytes, 1) = type;
    buffer_add(&replies->bytes, text);
    reply_raw(replies, "\r\n");
}

void reply_error_quoting(struct replies *replies, const char *before, struct text quoted,
                         const char *after) {
    reply_raw(replies, "-");
    reply_raw(replies, before);
    for (size_t i = 0; i < quoted.size && i < MOST_QUOTED_BYTES; i++) {
        char letter = quoted.data[i];
        *buffer_extend(&replies->bytes, 1) = (char)(letter >= ' ' && letter <= '~' ? letter : '?');
    }
    reply_raw(replies, after);
    reply_raw(replies, "\r\n");
}

void reply_error(struct replies *replies, const char *error) {
    reply_error_quoting(replies, error, text_of(""), "");
}

void reply_integer(struct replies *replies, int64_t number) {
    add_number_line(replies, ':', number);
}

void reply_text(struct replies *replies, struct text text) {
    add_number_line(replies, '$', (int64_t)text.size);
    buffer_add(&replies->bytes, text);
    reply_raw(replies, "\r\n");
}

void reply_value(struct replies *replies, struct value *value) {
    if (value->size < REPLY_BATCH_BYTES) {
        reply_text(replies, value_text(value));
    } else {
        add_number_line(replies, '$', value->size);
        replies->attached = value_retain(value);
    }
}

void replies_clear(struct replies *replies, size_t kept) {
    buffer_clear(&replies->bytes, kept);
    value_release(replies->attached);
    replies->attached = NULL;
}
