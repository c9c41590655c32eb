#include "compat/crt/wide.h"

enum {
    REPLACEMENT = 0xFFFD,
    INVALID = -1
};

static void append(struct conversion *result, void *to, size_t room, const void *units,
                   size_t count, size_t unit_size) {
    if (result->written == result->needed && count <= room - result->written) {
        memcpy((char *)to + result->written * unit_size, units, count * unit_size);
        result->written += count;
    }
    result->needed += count;
}

static int32_t read_utf16(const WCHAR **from, const WCHAR *end) {
    int32_t first = *(*from)++;
    if (first < 0xD800 || first > 0xDFFF)
        return first;
    if (first > 0xDBFF || *from == end || (**from & 0xFC00) != 0xDC00)
        return INVALID;
    return 0x10000 + ((first & 0x3FF) << 10 | (*(*from)++ & 0x3FF));
}

/* A bad sequence is consumed up to the first byte that cannot continue it. The bounds of the second
 * byte exclude overlong forms, surrogates and values past U+10FFFF. */
static int32_t read_utf8(const char **from, const char *end) {
    int32_t first = (BYTE) * (*from)++;
    if (first < 0x80)
        return first;
    if (first < 0xC2 || first > 0xF4)
        return INVALID;
    int following = first < 0xE0 ? 1 : first < 0xF0 ? 2 : 3;
    int least = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    int most = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
    int32_t point = first & (0x3F >> following);
    for (; following > 0; following--, least = 0x80, most = 0xBF) {
        if (*from == end || (BYTE)(*from)[0] < least || (BYTE)(*from)[0] > most)
            return INVALID;
        point = point << 6 | (*(*from)++ & 0x3F);
    }
    return point;
}

static int32_t or_replacement(int32_t point, struct conversion *result) {
    result->replaced |= point == INVALID;
    return point == INVALID ? REPLACEMENT : point;
}

struct conversion compat_utf16_to_utf8(const WCHAR *from, size_t count, char *to, size_t room) {
    static const BYTE leads[] = {0, 0xC0, 0xE0, 0xF0};
    struct conversion result = {0};
    for (const WCHAR *end = from + count; from != end;) {
        int32_t point = or_replacement(read_utf16(&from, end), &result);
        size_t last = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
        BYTE bytes[4];
        for (size_t i = last; i > 0; i--, point >>= 6)
            bytes[i] = (BYTE)(0x80 | (point & 0x3F));
        bytes[0] = (BYTE)(leads[last] | point);
        append(&result, to, room, bytes, last + 1, 1);
    }
    return result;
}

struct conversion compat_utf8_to_utf16(const char *from, size_t count, WCHAR *to, size_t room) {
    struct conversion result = {0};
    for (const char *end = from + count; from != end;) {
        int32_t point = or_replacement(read_utf8(&from, end), &result);
        bool pair = point >= 0x10000;
        WCHAR units[] = {(WCHAR)(pair ? 0xD800 | (point - 0x10000) >> 10 : point),
                         (WCHAR)(0xDC00 | (point & 0x3FF))};
        append(&result, to, room, units, pair ? 2 : 1, sizeof *units);
    }
    return result;
}

size_t compat_copy_wide(const char *text, WCHAR *to, size_t size) {
    size_t count = strlen(text) + 1, needed = compat_utf8_to_utf16(text, count, NULL, 0).needed;
    if (to && needed <= size)
        compat_utf8_to_utf16(text, count, to, size);
    return needed - 1;
}

bool compat_narrow(const WCHAR *text, char **copy) {
    size_t count = text ? quern_iocp_wcslen(text) + 1 : 0;
    *copy = text ? calloc(count, 3) : NULL;
    if (*copy)
        compat_utf16_to_utf8(text, count, *copy, count * 3);
    return *copy || !text || compat_fail(ERROR_NOT_ENOUGH_MEMORY);
}

bool compat_widen(const char *text, WCHAR **copy) {
    size_t count = text ? strlen(text) + 1 : 0;
    *copy = text ? calloc(count, sizeof **copy) : NULL;
    if (*copy)
        compat_utf8_to_utf16(text, count, *copy, count);
    return *copy || !text || compat_fail(ERROR_NOT_ENOUGH_MEMORY);
}
