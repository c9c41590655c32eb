#include "change.h"

void change_encode(const struct change *change, struct buffer *buffer) {
    char *header = buffer_extend(buffer, CHANGE_HEADER_BYTES);
    header[0] = (char)change->type;
    store32(header + 1, (uint32_t)change->key.size);
    store32(header + 5, (uint32_t)change->value.size);
    buffer_add(buffer, change->key);
    buffer_add(buffer, change->value);
}

bool change_decode(struct text *input, struct change *change) {
    if (input->size < CHANGE_HEADER_BYTES)
        return false;
    const char *header = input->data, *key = header + CHANGE_HEADER_BYTES;
    size_t key_size = load32(header + 1), value_size = load32(header + 5);
    size_t rest = input->size - CHANGE_HEADER_BYTES;
    if (key_size > rest || value_size > rest - key_size)
        return false;
    *change = (struct change){
        (enum change_type)(unsigned char)header[0], {key, key_size}, {key + key_size, value_size}};
    *input = (struct text){key + key_size + value_size, rest - key_size - value_size};
    return true;
}
