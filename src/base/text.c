#include "base/text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct text text_in(char *data, size_t size) {
    if (size != 0)
        data[0] = '\0';
    return (struct text){data, size, 0};
}

void text_add(struct text *text, const char *format, ...) {
    bool fits = text->length < text->size;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(fits ? text->data + text->length : NULL,
                           fits ? text->size - text->length : 0, format, arguments);
    va_end(arguments);
    text->length += length > 0 ? (size_t)length : 0;
}

void text_add_number(struct text *text, double number) {
    char digits[48];
    snprintf(digits, sizeof digits, "%.15g", number);
    /* Whatever the locale put between the digits is the decimal point. */
    size_t whole = strspn(digits, "-0123456789e+");
    const char *rest = digits + whole + strcspn(digits + whole, "0123456789");
    text_add(text, "%.*s%s%s", (int)whole, digits, *rest ? "." : "", rest);
}

size_t text_character_length(const char *string) {
    const unsigned char *bytes = (const unsigned char *)string;
    unsigned first = bytes[0];
    if (first < 0x80)
        return 1;
    if (first < 0xC2 || first > 0xF4)
        return 0;
    size_t length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
    /* The second byte rules out overlong forms, surrogates, and what lies past U+10FFFF. */
    unsigned least = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    unsigned most = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < length; i++, least = 0x80, most = 0xBF)
        if (bytes[i] < least || bytes[i] > most)
            return 0;
    return length;
}

static void add_quoted(struct text *text, const char *string, size_t most, bool json) {
    text_add(text, "\"");
    for (size_t i = 0; i < most && string[i] != '\0';) {
        const unsigned char *bytes = (const unsigned char *)string + i;
        size_t length = text_character_length(string + i);
        if (length == 0)
            text_add(text, "\xEF\xBF\xBD");
        else if (*bytes == '"' || *bytes == '\\' || *bytes == '\n')
            text_add(text, "\\%c", *bytes == '\n' ? 'n' : *bytes);
        else if (json && *bytes < ' ')
            text_add(text, "\\u%04x", *bytes);
        else
            text_add(text, "%.*s", (int)length, string + i);
        i += LARGER(length, 1);
    }
    text_add(text, "\"");
}

void text_add_json_string(struct text *text, const char *string, size_t most) {
    if (string)
        add_quoted(text, string, most, true);
    else
        text_add(text, "null");
}

void text_add_label_value(struct text *text, const char *string) {
    add_quoted(text, string, SIZE_MAX, false);
}
