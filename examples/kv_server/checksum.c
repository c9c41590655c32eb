#include "checksum.h"

/* What a byte adds to the remainder when so many more follow it, which lets eight go at once. */
static uint32_t effects[8][256];

void checksum_prepare(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int following = 0; following < 8; following++) {
            for (int bit = 0; bit < 8; bit++)
                remainder = remainder >> 1 ^ (remainder & 1 ? UINT32_C(0xedb88320) : 0);
            effects[following][byte] = remainder;
        }
    }
}

uint32_t checksum(struct text text) {
    uint32_t remainder = UINT32_MAX;
    size_t at = 0;
    for (; text.size - at >= 8; at += 8) {
        uint32_t low = load32(text.data + at) ^ remainder, high = load32(text.data + at + 4);
        remainder = effects[7][low & 255] ^ effects[6][low >> 8 & 255] ^
                    effects[5][low >> 16 & 255] ^ effects[4][low >> 24] ^ effects[3][high & 255] ^
                    effects[2][high >> 8 & 255] ^ effects[1][high >> 16 & 255] ^
                    effects[0][high >> 24];
    }
    for (; at < text.size; at++)
        remainder = remainder >> 8 ^ effects[0][(remainder ^ (unsigned char)text.data[at]) & 255];
    return ~remainder;
}
