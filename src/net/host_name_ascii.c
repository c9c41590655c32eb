/* A host name as DNS and certificates spell it: Punycode (RFC 3492), a label at a time. */
#include "net/host_name.h"

#include <quern/resolve.h>
#include <quern/status.h>
#include <string.h>

enum {
    BASE = 36,
    LEAST_THRESHOLD = 1,
    MOST_THRESHOLD = 26
};

struct output {
    char *text;
    size_t length; /* It goes on counting when the text is full. */
};

static void put(struct output *output, char character) {
    if (output->length < QUERN_HOST_NAME_SIZE)
        output->text[output->length] = character;
    output->length++;
}

static void put_digit(struct output *output, uint32_t digit) {
    put(output, "abcdefghijklmnopqrstuvwxyz0123456789"[digit]);
}

static void put_number(struct output *output, uint32_t number, uint32_t bias) {
    for (uint32_t k = BASE;; k += BASE) {
        uint32_t threshold = k <= bias                    ? LEAST_THRESHOLD
                             : k >= bias + MOST_THRESHOLD ? MOST_THRESHOLD
                                                          : k - bias;
        if (number < threshold)
            break;
        put_digit(output, threshold + (number - threshold) % (BASE - threshold));
        number = (number - threshold) / (BASE - threshold);
    }
    put_digit(output, number);
}

static uint32_t adapt_bias(uint32_t delta, uint32_t handled, bool is_first) {
    delta /= is_first ? 700 : 2;
    delta += delta / handled;
    uint32_t k = 0;
    for (; delta > (BASE - LEAST_THRESHOLD) * MOST_THRESHOLD / 2; k += BASE)
        delta /= BASE - LEAST_THRESHOLD;
    return k + BASE * delta / (delta + 38);
}

/* With fewer than 256 code points, no delta overflows. */
static void put_label(struct output *output, const uint32_t *points, uint32_t count) {
    uint32_t basic = 0;
    for (uint32_t i = 0; i < count; i++)
        basic += points[i] < 0x80;
    for (const char *prefix = basic < count ? "xn--" : ""; *prefix; prefix++)
        put(output, *prefix);
    for (uint32_t i = 0; i < count; i++)
        if (points[i] < 0x80)
            put(output, (char)(points[i] - 'A' < 26 ? points[i] - 'A' + 'a' : points[i]));
    if (basic != 0 && basic < count)
        put(output, '-');
    for (uint32_t handled = basic, point = 0x80, delta = 0, bias = 72; handled < count;
         point++, delta++) {
        uint32_t next = UINT32_MAX;
        for (uint32_t i = 0; i < count; i++)
            next = points[i] >= point && points[i] < next ? points[i] : next;
        delta += (next - point) * (handled + 1);
        point = next;
        for (uint32_t i = 0; i < count; i++) {
            delta += points[i] < point;
            if (points[i] == point) {
                put_number(output, delta, bias);
                bias = adapt_bias(delta, handled + 1, handled == basic);
                delta = 0;
                handled++;
            }
        }
    }
}

int quern_host_name_to_ascii(const char *host, char ascii[QUERN_HOST_NAME_SIZE]) {
    if (!host || !ascii)
        return QUERN_EINVAL;
    char normal[QUERN_HOST_NAME_SIZE];
    int status = strlen(host) < sizeof normal ? host_name_normalize(host, normal, sizeof normal)
                                              : QUERN_ENAMETOOLONG;
    if (status < 0)
        return status;
    struct output output = {ascii, 0};
    uint32_t points[QUERN_HOST_NAME_SIZE], count = 0;
    for (size_t i = 0, size = strlen(normal) + 1; i < size; i++) {
        unsigned byte = (unsigned char)normal[i];
        if (byte == '.' || byte == '\0') {
            put_label(&output, points, count);
            put(&output, (char)byte);
            count = 0;
        } else if ((byte & 0xC0) == 0x80 && count != 0) {
            points[count - 1] = points[count - 1] << 6 | (byte & 0x3F);
        } else {
            points[count++] = byte & (byte < 0x80 ? 0x7F : byte < 0xF0 ? 0x1F : 0x07);
        }
    }
    return output.length <= QUERN_HOST_NAME_SIZE ? 0 : QUERN_ENAMETOOLONG;
}
