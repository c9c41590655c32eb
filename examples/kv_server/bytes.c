#include "bytes.h"

#include <stdio.h>

void *resize(void *memory, size_t size) {
    void *resized = realloc(memory, size);
    if (!resized) {
        fputs("kv_server: out of memory\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    return resized;
}

bool text_is(struct text text, const char *lower) {
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        if (!lower[i] || lower[i] != (letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter))
            return false;
    }
    return lower[text.size] == '\0';
}

bool text_to_integer(struct text text, int64_t *number) {
    size_t sign = text.size != 0 && text.data[0] == '-';
    size_t digits = text.size - sign;
    if (digits == 0 || digits > 19 || (text.data[sign] == '0' && text.size != 1))
        return false;
    uint64_t magnitude = 0;
    for (size_t i = sign; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        magnitude = 10 * magnitude + (uint64_t)(text.data[i] - '0');
    }
    if (magnitude - sign > INT64_MAX)
        return false;
    *number = sign ? -(int64_t)(magnitude - 1) - 1 : (int64_t)magnitude;
    return true;
}

struct text integer_to_text(int64_t number, char space[INTEGER_TEXT_SIZE]) {
    uint64_t magnitude = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    size_t start = INTEGER_TEXT_SIZE;
    do
        space[--start] = (char)('0' + magnitude % 10);
    while ((magnitude /= 10) != 0);
    if (number < 0)
        space[--start] = '-';
    return (struct text){space + start, INTEGER_TEXT_SIZE - start};
}

void buffer_grow(struct buffer *buffer, size_t room) {
    size_t spare = buffer->size / 2 + 256;
    bool fits = buffer->size < SIZE_MAX / 2 && room < SIZE_MAX / 8;
    buffer->capacity = fits ? buffer->size + room + spare : SIZE_MAX;
    buffer->data = resize(buffer->data, buffer->capacity);
}

struct value *value_create(struct text text) {
    struct value *value = resize(NULL, sizeof *value + text.size);
    *value = (struct value){.references = 1, .size = (uint32_t)text.size};
    memcpy(value->data, text.data, text.size);
    return value;
}

void value_release(struct value *value) {
    if (value && --value->references == 0)
        free(value);
}
