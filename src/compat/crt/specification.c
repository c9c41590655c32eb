/* Conversion specifications as Windows reads them, and formatting one of them at a time. */
#include "compat/crt/format.h"

#include <quern_port.h>

/* Set before main, and only read after that. */
static bool long_text_is_utf16;

void quern_iocp_use_utf16_formats(void) {
    long_text_is_utf16 = true;
}

static bool is_one_of(char character, const char *set) {
    return character != '\0' && strchr(set, character);
}

struct specification compat_read_specification(const char *text, bool wide_format) {
    /* Where one spelling begins another, the longer comes first. */
    static const char sizes[][2][4] = {
        {"I64", "ll"}, {"I32", ""}, {"I", "z"}, {"ll", "ll"}, {"l", ""},  {"w", ""}, {"hh", "hh"},
        {"h", "h"},    {"L", "L"},  {"j", "j"}, {"z", "z"},   {"t", "t"}, {"", ""}};
    struct specification result = {.options = text};
    while (is_one_of(*text, "-+ #'.*$0123456789"))
        text++;
    result.options_length = (size_t)(text - result.options);
    size_t index = is_one_of(*text, "IlwhLjzt") ? 0 : ARRAYSIZE(sizes) - 1;
    while (index < ARRAYSIZE(sizes) - 1 &&
           strncmp(text, sizes[index][0], strlen(sizes[index][0])) != 0)
        index++;
    char written = sizes[index][0][0];
    text += strlen(sizes[index][0]);
    result.size = sizes[index][1];
    result.type = *text;
    result.end = text + (*text != '\0');
    if (is_one_of(*text, "scSC[")) {
        bool other_width = *text == 'S' || *text == 'C';
        bool of_system = written == 'l' && !wide_format && !long_text_is_utf16;
        result.type = (char)(other_width ? tolower(*text) : *text);
        result.size = of_system ? "l" : "";
        result.wide = !of_system && (written ? written != 'h' : wide_format != other_width);
    } else if (written == 'l' && is_one_of(*text, "aAeEfFgG")) {
        result.size = "l";
    }
    return result;
}

char *compat_write_specification(const struct specification *specification, char *to) {
    memcpy(to, specification->options, specification->options_length);
    to = stpcpy(to + specification->options_length, specification->size);
    *to = specification->type;
    return to + (specification->type != '\0');
}

struct options {
    char flags[8];
    int width, precision;
};

static int read_number(const char **text, va_list *values) {
    if (**text == '*') {
        ++*text;
        return va_arg(*values, int);
    }
    int number = 0;
    for (; isdigit((BYTE) * *text); ++*text)
        number = number < INT_MAX / 10 ? number * 10 + **text - '0' : INT_MAX;
    return number;
}

static struct options read_options(const char *text, va_list *values) {
    struct options options = {.precision = -1};
    for (; is_one_of(*text, "-+ #0"); text++)
        if (!strchr(options.flags, *text))
            options.flags[strlen(options.flags)] = *text;
    options.width = read_number(&text, values);
    if (*text++ == '.')
        options.precision = read_number(&text, values);
    return options;
}

/* The width and the precision count UTF-16 units. */
static int put_wide(FILE *output, const WCHAR *text, size_t count, const struct options *options) {
    size_t width = (size_t)llabs(options->width), size = count * 3 + 1;
    int padding = (int)min(width > count ? width - count : 0, INT_MAX);
    bool left = options->width < 0 || strchr(options->flags, '-');
    char *narrow = malloc(size);
    if (!narrow)
        return -1;
    size_t length = compat_utf16_to_utf8(text, count, narrow, size).written;
    bool done = fprintf(output, "%*s", left ? 0 : padding, "") >= 0 &&
                fwrite(narrow, 1, length, output) == length &&
                fprintf(output, "%*s", left ? padding : 0, "") >= 0;
    free(narrow);
    return done ? 0 : -1;
}

static int put(FILE *output, const struct specification *specification, va_list *values) {
    struct options options = read_options(specification->options, values);
    const char type = specification->type, *size = specification->size;
    if (specification->wide && type == 'c')
        return put_wide(output, &(WCHAR){(WCHAR)va_arg(*values, int)}, 1, &options);
    if (specification->wide && type == 's') {
        const WCHAR *text = va_arg(*values, const WCHAR *);
        text = text ? text : u"(null)";
        size_t most = options.precision < 0 ? SIZE_MAX : (size_t)options.precision;
        return put_wide(output, text, quern_iocp_wcsnlen(text, most), &options);
    }
    char format[20];
    snprintf(format, sizeof format, "%%%s*.*%s%c", options.flags, size, type);
#define PUT(Type) fprintf(output, format, options.width, options.precision, va_arg(*values, Type))
    if (type == '%')
        return fputc('%', output);
    if (is_one_of(type, "sp"))
        return PUT(void *);
    /* NOLINTBEGIN(bugprone-branch-clone): the branches differ in the type that they take. */
    if (is_one_of(type, "aAeEfFgG"))
        return *size == 'L' ? PUT(long double) : PUT(double);
    if (type == 'c')
        return PUT(int);
    if (is_one_of(type, "diouxX"))
        return is_one_of(*size, "zt")    ? PUT(size_t)
               : is_one_of(*size, "ljL") ? PUT(int64_t)
                                         : PUT(int);
    /* NOLINTEND(bugprone-branch-clone) */
    errno = EINVAL;
    return -1;
}

char *compat_format(const char *format, bool wide_format, va_list values, size_t *length) {
    char *text = NULL;
    FILE *output = open_memstream(&text, length);
    if (!output)
        return NULL;
    va_list rest;
    va_copy(rest, values);
    bool failed = false;
    while (*format && !failed) {
        size_t plain = strcspn(format, "%");
        failed = fwrite(format, 1, plain, output) != plain;
        format += plain;
        if (*format) {
            struct specification specification = compat_read_specification(format + 1, wide_format);
            failed |= put(output, &specification, &rest) < 0;
            format = specification.end;
        }
    }
    va_end(rest);
    if (fclose(output) == 0 && !failed && *length <= INT_MAX)
        return text;
    free(text);
    return NULL;
}
