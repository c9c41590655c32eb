/* Each character is mapped, and the result is put in Normalization Form C (UAX #15): characters are
 * decomposed, their accents sorted, and what can be is composed again. Names are short and this
 * runs beside a resolver, so the tables are searched from end to end. */
#include "net/host_name.h"

#include "base/text.h"

#include <quern/resolve.h>
#include <quern/status.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Every `stride`th character from `first` to `last` has this value. */
struct run {
    uint32_t first, last;
    uint8_t stride;
    int32_t value;
};

struct pair {
    uint32_t composed, first, second;
};

/* A character that stands for `length` of `expanded`. */
struct expansion {
    uint32_t code;
    uint16_t start, length;
};

#include "net/host_name_tables.inc"

enum {
    /* More than a name of 255 bytes can decompose to, if it is to fit in 255 bytes afterwards. */
    CAPACITY = 1024,
    LAST_CODE = 0x10FFFF,
    /* A Hangul syllable is computed from a leading consonant, a vowel and perhaps a trailing
     * consonant (The Unicode Standard, section 3.12). */
    FIRST_SYLLABLE = 0xAC00,
    FIRST_LEAD = 0x1100,
    FIRST_VOWEL = 0x1161,
    NO_TRAIL = 0x11A7,
    LEADS = 19,
    VOWELS = 21,
    TRAILS = 28
};

struct characters {
    size_t length;
    bool overflowed;
    uint32_t codes[CAPACITY];
    uint8_t classes[CAPACITY]; /* Canonical combining classes: 0 for all but accents. */
};

static int32_t value_in(const struct run *runs, size_t count, uint32_t code) {
    for (const struct run *run = runs; run != runs + count && run->first <= code; run++)
        if (code <= run->last && (code - run->first) % run->stride == 0)
            return run->value;
    return 0;
}

/* An accent goes before any of a higher class. */
static void add_in_order(struct characters *text, uint32_t code) {
    text->overflowed |= text->length == CAPACITY;
    if (text->overflowed)
        return;
    uint8_t order = (uint8_t)value_in(combining_classes, COUNT_OF(combining_classes), code);
    size_t place = text->length++;
    for (; order != 0 && place != 0 && text->classes[place - 1] > order; place--) {
        text->codes[place] = text->codes[place - 1];
        text->classes[place] = text->classes[place - 1];
    }
    text->codes[place] = code;
    text->classes[place] = order;
}

static void add_decomposed(struct characters *text, uint32_t code) {
    /* Only the first of a pair can decompose further. */
    uint32_t accents[4];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(pairs) && count < COUNT_OF(accents);) {
        if (pairs[i].composed == code) {
            accents[count++] = pairs[i].second;
            code = pairs[i].first;
            i = 0;
        } else {
            i++;
        }
    }
    add_in_order(text, code);
    while (count != 0)
        add_in_order(text, accents[--count]);
}

static void add_mapped(struct characters *text, uint32_t code) {
    for (const struct expansion *row = expansions; row != expansions + COUNT_OF(expansions); row++)
        if (row->code == code) {
            for (size_t i = 0; i < row->length; i++)
                add_decomposed(text, expanded[row->start + i]);
            return;
        }
    if (!value_in(dropped, COUNT_OF(dropped), code))
        add_decomposed(text, code + (uint32_t)value_in(shifts, COUNT_OF(shifts), code));
}

/* Returns 0 if the two do not compose. */
static uint32_t composition(uint32_t first, uint32_t second) {
    uint32_t lead = first - FIRST_LEAD, vowel = second - FIRST_VOWEL;
    uint32_t syllable = first - FIRST_SYLLABLE, trail = second - NO_TRAIL;
    if (lead < LEADS && vowel < VOWELS)
        return FIRST_SYLLABLE + (lead * VOWELS + vowel) * TRAILS;
    if (syllable < LEADS * VOWELS * TRAILS && syllable % TRAILS == 0 && trail - 1 < TRAILS - 1)
        return first + trail;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i].first == first && pairs[i].second == second)
            return pairs[i].composed;
    return 0;
}

/* A character joins the last one of class 0, unless one of its own class or higher is between. */
static void compose(struct characters *text) {
    size_t kept = 0, base = SIZE_MAX;
    for (size_t i = 0; i < text->length; i++) {
        bool may_join =
            base != SIZE_MAX && (base == kept - 1 || text->classes[kept - 1] < text->classes[i]);
        uint32_t composed = may_join ? composition(text->codes[base], text->codes[i]) : 0;
        if (composed != 0) {
            text->codes[base] = composed;
            continue;
        }
        if (text->classes[i] == 0)
            base = kept;
        text->codes[kept] = text->codes[i];
        text->classes[kept++] = text->classes[i];
    }
    text->length = kept;
}

/* By the number of UTF-8 bytes that follow the first. */
static const uint32_t least_code[] = {0, 0x80, 0x800, 0x10000};
static const uint8_t first_byte_tag[] = {0, 0xC0, 0xE0, 0xF0};

/* Takes one character from `*next`. Returns false if it is not UTF-8. */
static bool decode(const char **next, uint32_t *code) {
    size_t length = text_character_length(*next);
    if (length == 0)
        return false;
    *code = (uint8_t) * *next - first_byte_tag[length - 1];
    for (size_t i = 1; i < length; i++)
        *code = *code << 6 | ((*next)[i] & 0x3F);
    *next += length;
    return true;
}

/* Returns a status. */
static int encode(const struct characters *text, char *bytes, size_t size) {
    size_t used = 0;
    for (size_t i = 0; i < text->length; i++) {
        uint32_t code = text->codes[i];
        size_t more =
            (size_t)(code >= least_code[1]) + (code >= least_code[2]) + (code >= least_code[3]);
        if (used + 1 + more >= size)
            return QUERN_ENAMETOOLONG;
        bytes[used++] = (char)(first_byte_tag[more] | code >> 6 * more);
        while (more-- != 0)
            bytes[used++] = (char)(0x80 | (code >> 6 * more & 0x3F));
    }
    bytes[used] = '\0';
    return 0;
}

int host_name_normalize(const char *name, char *normal, size_t size) {
    size_t ascii = 0;
    while (name[ascii] != '\0' && (uint8_t)name[ascii] < 0x80)
        ascii++;
    if (ascii >= size)
        return QUERN_ENAMETOOLONG;
    if (name[ascii] == '\0') {
        memcpy(normal, name, ascii + 1);
        return 0;
    }
    struct characters text = {0};
    for (uint32_t code; *name != '\0';) {
        if (!decode(&name, &code))
            return QUERN_EINVAL;
        add_mapped(&text, code);
    }
    compose(&text);
    return text.overflowed ? QUERN_ENAMETOOLONG : encode(&text, normal, size);
}

/* Punycode's parameters (RFC 3492, section 5). */
enum {
    BASE = 36,
    LEAST_THRESHOLD = 1,
    MOST_THRESHOLD = 26,
    SKEW = 38,
    DAMP = 700,
    FIRST_BIAS = 72,
    FIRST_NON_ASCII = 0x80
};

static void put_digit(struct text *output, uint32_t digit) {
    text_add(output, "%c", (int)(digit < 26 ? 'a' + digit : '0' + digit - 26));
}

/* A digit that is below the threshold of its place ends the number. */
static void put_number(struct text *output, uint32_t number, uint32_t bias) {
    for (uint32_t place = BASE;; place += BASE) {
        uint32_t threshold =
            place <= bias ? LEAST_THRESHOLD : SMALLER(place - bias, (uint32_t)MOST_THRESHOLD);
        if (number < threshold)
            break;
        put_digit(output, threshold + (number - threshold) % (BASE - threshold));
        number = (number - threshold) / (BASE - threshold);
    }
    put_digit(output, number);
}

static uint32_t next_bias(uint32_t distance, uint32_t encoded, bool is_first) {
    uint32_t bias = 0;
    distance /= is_first ? DAMP : 2;
    distance += distance / encoded;
    for (; distance > (BASE - LEAST_THRESHOLD) * MOST_THRESHOLD / 2; bias += BASE)
        distance /= BASE - LEAST_THRESHOLD;
    return bias + (BASE - LEAST_THRESHOLD + 1) * distance / (distance + SKEW);
}

/* The ASCII characters come first. Each of the others, in the order of their codes, is then given
 * by its distance from the one before, counted in places where it could have been inserted. */
static void put_label(struct text *output, const uint32_t *codes, uint32_t length) {
    _Static_assert(LAST_CODE + 1ULL <= UINT32_MAX / (CAPACITY + 1), "a distance cannot overflow");
    uint32_t ascii = 0;
    for (uint32_t i = 0; i < length; i++)
        ascii += codes[i] < FIRST_NON_ASCII;
    text_add(output, "%s", ascii == length ? "" : "xn--");
    for (uint32_t i = 0; i < length; i++)
        if (codes[i] < FIRST_NON_ASCII)
            text_add(output, "%c", (int)codes[i]);
    if (ascii != 0 && ascii != length)
        text_add(output, "-");

    uint32_t encoded = ascii, distance = 0, bias = FIRST_BIAS;
    for (uint32_t code = FIRST_NON_ASCII; encoded < length; code++, distance++) {
        uint32_t least = LAST_CODE;
        for (uint32_t i = 0; i < length; i++)
            if (codes[i] >= code)
                least = SMALLER(least, codes[i]);
        distance += (least - code) * (encoded + 1);
        code = least;
        for (uint32_t i = 0; i < length; i++) {
            distance += codes[i] < code;
            if (codes[i] != code)
                continue;
            put_number(output, distance, bias);
            bias = next_bias(distance, encoded + 1, encoded == ascii);
            distance = 0;
            encoded++;
        }
    }
}

int host_name_encode(const char *normal, char *ascii, size_t size) {
    struct text output = text_in(ascii, size);
    do {
        uint32_t codes[CAPACITY], length = 0;
        while (*normal != '.' && *normal != '\0') {
            if (length == CAPACITY)
                return QUERN_ENAMETOOLONG;
            if (!decode(&normal, &codes[length++]))
                return QUERN_EINVAL;
        }
        put_label(&output, codes, length);
        text_add(&output, "%.1s", normal);
    } while (*normal++ != '\0');
    return output.length >= size ? QUERN_ENAMETOOLONG : 0;
}

int quern_host_name_to_ascii(const char *host, char ascii[QUERN_HOST_NAME_SIZE]) {
    if (!host || !ascii)
        return QUERN_EINVAL;
    char normal[QUERN_HOST_NAME_SIZE];
    int status = strlen(host) < sizeof normal ? host_name_normalize(host, normal, sizeof normal)
                                              : QUERN_ENAMETOOLONG;
    if (status == 0)
        status = host_name_encode(normal, ascii, QUERN_HOST_NAME_SIZE);
    for (char *letter = ascii; status == 0 && *letter != '\0'; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter = (char)(*letter - 'A' + 'a');
    return status;
}
