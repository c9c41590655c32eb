/* The scanf family, with formats as Windows reads them. The system does one conversion at a time.
 */
#include "compat/crt/format.h"

#include <quern_port.h>

struct scan {
    FILE *file; /* If it is NULL, the input is `text`. */
    const char *text;
    int consumed;
    bool checked; /* A size follows each buffer. */
    va_list values;
};

/* `format` ends in %n. Returns 1 if all of it matched, and otherwise 0 or EOF. */
static int step(struct scan *scan, const char *format, void *target) {
    int used = -1;
    void *first = target ? target : &used;
    int result = scan->file ? fscanf(scan->file, format, first, &used)
                            : sscanf(scan->text + scan->consumed, format, first, &used);
    scan->consumed += max(used, 0);
    return used >= 0 ? 1 : result == EOF ? EOF : 0;
}

/* The system allocates the text, so that its length is known before any of it is stored. */
static int scan_text(struct scan *scan, const struct specification *specification,
                     const char *format) {
    void *target = va_arg(scan->values, void *);
    size_t size = scan->checked ? va_arg(scan->values, unsigned) : INT_MAX;
    size_t unit = specification->wide ? sizeof(WCHAR) : 1;
    char *text = NULL;
    int result = step(scan, format, &text);
    if (result == 1) {
        size_t length = specification->type == 'c'
                            ? max(strtoul(specification->options, NULL, 10), 1)
                            : strlen(text) + 1;
        if (specification->wide)
            result = compat_utf8_to_utf16(text, length, target, size).needed <= size;
        else if ((result = length <= size))
            memcpy(target, text, length);
        if (result == 0 && size != 0)
            memset(target, 0, unit);
    }
    free(text);
    return result;
}

static const char *end_of_set(const char *set) {
    set += *set == '^';
    set += *set == ']';
    set += strcspn(set, "]");
    return set + (*set != '\0');
}

static int run(struct scan *scan, const char *format, bool wide_format) {
    char *piece =
        format && (scan->file || scan->text) ? malloc(strlen(format) + sizeof "m%n") : NULL;
    int assigned = 0, result = piece ? 1 : EOF;
    while (result == 1 && *format) {
        size_t plain = strcspn(format, "%");
        char *end = piece + plain;
        memcpy(piece, format, plain);
        format += plain;
        struct specification specification = {0};
        if (*format) {
            specification = compat_read_specification(format + 1, wide_format);
            format = specification.type == '[' ? end_of_set(specification.end) : specification.end;
        }
        bool stores =
            specification.type && specification.type != '%' && *specification.options != '*';
        bool is_text = stores && strchr("sc[", specification.type) && !*specification.size;
        if (specification.type) {
            specification.size = is_text ? "m" : specification.size;
            *end++ = '%';
            end = compat_write_specification(&specification, end);
            memcpy(end, specification.end, (size_t)(format - specification.end));
            end += format - specification.end;
        }
        memcpy(end, "%n", sizeof "%n");
        void *target = stores && !is_text ? va_arg(scan->values, void *) : NULL;
        result = is_text ? scan_text(scan, &specification, piece) : step(scan, piece, target);
        if (result == 1 && specification.type == 'n' && target)
            *(int *)target = scan->consumed;
        assigned += result == 1 && stores && specification.type != 'n';
    }
    free(piece);
    return result == EOF && assigned == 0 ? EOF : assigned;
}

static int scan_narrow(FILE *file, const char *text, bool checked, const char *format,
                       bool wide_format, va_list values) {
    struct scan scan = {.file = file, .text = text, .checked = checked};
    va_copy(scan.values, values);
    int result = run(&scan, format, wide_format);
    va_end(scan.values);
    return result;
}

static int scan_wide(const WCHAR *text, bool checked, const WCHAR *format, va_list values) {
    WITH_TWO_NARROW(int, text, format, EOF,
                    scan_narrow(NULL, first, checked, second, true, values));
}

int quern_iocp_scanf(const char *format, ...) {
    WITH_VALUES(int, format, scan_narrow(stdin, NULL, false, format, false, values));
}

int quern_iocp_fscanf(FILE *file, const char *format, ...) {
    WITH_VALUES(int, format, scan_narrow(file, NULL, false, format, false, values));
}

int quern_iocp_sscanf(const char *text, const char *format, ...) {
    WITH_VALUES(int, format, scan_narrow(NULL, text, false, format, false, values));
}

int quern_iocp_swscanf(const WCHAR *text, const WCHAR *format, ...) {
    WITH_VALUES(int, format, scan_wide(text, false, format, values));
}

int quern_iocp_scanf_s(const char *format, ...) {
    WITH_VALUES(int, format, scan_narrow(stdin, NULL, true, format, false, values));
}

int quern_iocp_fscanf_s(FILE *file, const char *format, ...) {
    WITH_VALUES(int, format, scan_narrow(file, NULL, true, format, false, values));
}

int quern_iocp_sscanf_s(const char *text, const char *format, ...) {
    WITH_VALUES(int, format, scan_narrow(NULL, text, true, format, false, values));
}

int swscanf_s(const WCHAR *text, const WCHAR *format, ...) {
    WITH_VALUES(int, format, scan_wide(text, true, format, values));
}
