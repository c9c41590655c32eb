/* Memory, text, growing buffers and stored values.
 *
 * Running out of memory ends the process. The log has every acknowledged write, so none is lost. */
#ifndef KV_BYTES_H
#define KV_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Like realloc, for a size that is not 0. */
void *resize(void *memory, size_t size);

/* Any bytes, which belong to someone else. */
struct text {
    const char *data;
    size_t size;
};

static inline struct text text_of(const char *string) {
    return (struct text){string, strlen(string)};
}

/* Whether it is `lower`, in any letter case. */
bool text_is(struct text text, const char *lower);

/* Takes only a number's one plain spelling: no spaces, plus sign or leading zeros. */
bool text_to_integer(struct text text, int64_t *number);

enum {
    INTEGER_TEXT_SIZE = 20
};
struct text integer_to_text(int64_t number, char space[INTEGER_TEXT_SIZE]);

/* Little-endian numbers. */
static inline uint32_t load32(const char *data) {
    const unsigned char *at = (const unsigned char *)data;
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline uint64_t load64(const char *data) {
    return load32(data) | (uint64_t)load32(data + 4) << 32;
}

static inline void store32(char *data, uint32_t number) {
    unsigned char bytes[] = {(unsigned char)number, (unsigned char)(number >> 8),
                             (unsigned char)(number >> 16), (unsigned char)(number >> 24)};
    memcpy(data, bytes, sizeof bytes);
}

static inline void store64(char *data, uint64_t number) {
    store32(data, (uint32_t)number);
    store32(data + 4, (uint32_t)(number >> 32));
}

/* Zeroed, it is empty. */
struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t room);

/* Adds `size` bytes, which is not 0, for the caller to fill in. */
static inline char *buffer_extend(struct buffer *buffer, size_t size) {
    if (!buffer->data || buffer->capacity - buffer->size < size)
        buffer_grow(buffer, size);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_add(struct buffer *buffer, struct text text) {
    if (text.size != 0)
        memcpy(buffer_extend(buffer, text.size), text.data, text.size);
}

static inline struct text buffer_text(const struct buffer *buffer) {
    return (struct text){buffer->data, buffer->size};
}

/* Empties it, and frees its memory if that is more than `kept`. */
static inline void buffer_clear(struct buffer *buffer, size_t kept) {
    buffer->size = 0;
    if (buffer->capacity > kept) {
        free(buffer->data);
        *buffer = (struct buffer){0};
    }
}

/* Its bytes never change, so a reply can hold it while its key is given another. */
struct value {
    struct value *next; /* In its list. */
    uint32_t references;
    uint32_t size;
    char data[];
};

struct value *value_create(struct text text);

static inline struct value *value_retain(struct value *value) {
    value->references++;
    return value;
}

/* NULL is ignored. */
void value_release(struct value *value);

static inline struct text value_text(const struct value *value) {
    return (struct text){value->data, value->size};
}

#endif
