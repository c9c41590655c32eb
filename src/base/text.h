/* Building text in a caller's buffer, in the manner of snprintf: what does not fit is counted. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/compiler.h"

#include <stddef.h>

struct text {
    char *data;
    size_t size;
    size_t length; /* Of all that was added. */
};

/* `data` may be NULL if `size` is 0. The text is always terminated. */
struct text text_in(char *data, size_t size);

/* Not for floating point, which would follow the locale. */
PRINTF_LIKE(2, 3) void text_add(struct text *text, const char *format, ...);

/* A finite number, as JSON and Prometheus spell it. */
void text_add_number(struct text *text, double number);

/* The length of the UTF-8 sequence that begins `string`, or 0 if it is not a valid one. */
size_t text_character_length(const char *string);

/* Up to `most` bytes of a user's string, quoted and escaped. Bytes that are not UTF-8 become
 * U+FFFD. In JSON, NULL becomes null. */
void text_add_json_string(struct text *text, const char *string, size_t most);
void text_add_label_value(struct text *text, const char *string);

#endif
