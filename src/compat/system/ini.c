/* INI files. Names are found in any letter case, and the first of two that are equal counts. */
#include "compat/system/ini.h"

#include "compat/system/path_text.h"

struct span {
    const char *start, *end;
};

struct line {
    struct span whole; /* With its ending. */
    enum {
        OTHER,
        SECTION,
        ENTRY,
        BARE_KEY
    } kind;
    struct span name, value;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t length_of(struct span span) {
    return (size_t)(span.end - span.start);
}

static bool is_blank(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r') || byte == '\0' || byte == '\x1A';
}

static struct span trimmed(const char *start, const char *end) {
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    return (struct span){start, end};
}

static struct span span_of(const char *text) {
    return trimmed(text, text + strlen(text));
}

static bool is_named(const struct line *line, const char *name) {
    struct span wanted = span_of(name);
    return length_of(wanted) == length_of(line->name) &&
           strncasecmp(wanted.start, line->name.start, length_of(wanted)) == 0;
}

static struct span body_of(const struct ini *ini) {
    const char *text = ini->text ? ini->text : "";
    return (struct span){text + ini->mark_size, text + ini->size};
}

/* Takes the next line from `rest`, if it has one. */
static bool next_line(struct span *rest, struct line *line) {
    const char *end = rest->start;
    if (end == rest->end)
        return false;
    while (end < rest->end && *end != '\n' && *end != '\r')
        end++;
    struct span text = trimmed(rest->start, end);
    end += end < rest->end && *end == '\r';
    end += end < rest->end && *end == '\n';
    *line = (struct line){{rest->start, end}, OTHER, text, {text.end, text.end}};
    rest->start = end;
    if (length_of(text) == 0 || *text.start == ';')
        return true;
    const char *bracket = *text.start == '[' ? memchr(text.start, ']', length_of(text)) : NULL;
    const char *equals = memchr(text.start, '=', length_of(text));
    line->kind = bracket ? SECTION : equals ? ENTRY : BARE_KEY;
    if (bracket) {
        line->name = trimmed(text.start + 1, bracket);
    } else if (equals) {
        line->name = trimmed(text.start, equals);
        line->value = trimmed(equals + 1, text.end);
    }
    return true;
}

/* Its heading, and the lines from there to its last key. */
static bool find_section(const struct ini *ini, const char *name, struct span *section) {
    struct span rest = body_of(ini);
    struct line line;
    bool found = false;
    while (!found && next_line(&rest, &line))
        found = line.kind == SECTION && is_named(&line, name);
    if (found)
        *section = line.whole;
    while (found && next_line(&rest, &line) && line.kind != SECTION)
        if (line.kind != OTHER)
            section->end = line.whole.end;
    return found;
}

static bool find_entry(struct span section, const char *key, struct line *line) {
    while (next_line(&section, line))
        if (line->kind == ENTRY && is_named(line, key))
            return true;
    return false;
}

struct question {
    enum {
        VALUE,
        KEYS,
        ENTRIES,
        SECTIONS
    } asks;
    const char *section, *key, *fallback, *path;
};

static void put(FILE *answer, struct span span) {
    fwrite(span.start, 1, length_of(span), answer);
}

static void put_value(FILE *answer, struct span section, const struct question *question) {
    struct line line;
    if (!find_entry(section, question->key, &line)) {
        const char *fallback = question->fallback ? question->fallback : "";
        size_t length = strlen(fallback);
        while (length != 0 && fallback[length - 1] == ' ')
            length--;
        fwrite(fallback, 1, length, answer);
        if (GetLastError() == ERROR_SUCCESS)
            SetLastError(ERROR_FILE_NOT_FOUND);
        return;
    }
    struct span value = line.value;
    if (length_of(value) >= 2 && (*value.start == '"' || *value.start == '\'') &&
        value.end[-1] == *value.start)
        value = (struct span){value.start + 1, value.end - 1};
    put(answer, value);
}

static void put_list(FILE *answer, struct span lines, const struct question *question) {
    for (struct line line; next_line(&lines, &line);) {
        bool wanted = question->asks == SECTIONS ? line.kind == SECTION
                      : question->asks == KEYS   ? line.kind == ENTRY
                                                 : line.kind == ENTRY || line.kind == BARE_KEY;
        if (!wanted || (length_of(line.name) == 0 && question->asks != ENTRIES))
            continue;
        put(answer, line.name);
        if (question->asks == ENTRIES && line.kind == ENTRY) {
            fputc('=', answer);
            put(answer, line.value);
        }
        fputc('\0', answer);
    }
}

/* A value, or a list in which each item is terminated. To be freed; NULL without memory. */
static char *answer_to(const struct question *question, size_t *size) {
    struct ini ini;
    char *text = NULL;
    pthread_mutex_lock(&lock);
    if (compat_ini_load(question->path, &ini))
        SetLastError(ERROR_SUCCESS);
    pthread_mutex_unlock(&lock);
    struct span lines = body_of(&ini);
    if (question->asks != SECTIONS && !find_section(&ini, question->section, &lines))
        lines.end = lines.start;
    FILE *answer = open_memstream(&text, size);
    if (answer)
        (question->asks == VALUE ? put_value : put_list)(answer, lines, question);
    if (!answer || fclose(answer) != 0 || !text) {
        *size = 0;
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    }
    free(ini.text);
    return text;
}

/* Stores the answer in `room` units of `unit` bytes. A list ends with two terminators, even if it
 * is cut short. */
static DWORD give(const struct question *question, void *to, DWORD room, size_t unit) {
    size_t size, ending = question->asks == VALUE ? 1 : 2;
    if (!to || room == 0)
        return 0;
    char *text = answer_to(question, &size);
    size_t needed = unit == 1 ? size : compat_utf8_to_utf16(text, size, NULL, 0).needed;
    bool fits = needed + (question->asks == SECTIONS) < room;
    size_t count = fits ? needed : room - min(ending, room);
    if (unit != 1)
        count = compat_utf8_to_utf16(text, size, to, count).written;
    else if (count != 0)
        memcpy(to, text, count);
    memset((char *)to + count * unit, 0, (fits && count != 0 ? 1 : min(ending, room)) * unit);
    if (!fits)
        SetLastError(ERROR_MORE_DATA);
    free(text);
    return (DWORD)count;
}

static DWORD get_string(const char *section, const char *key, const char *fallback, void *value,
                        DWORD size, const char *path, size_t unit) {
    struct question question = {!section ? SECTIONS
                                : !key   ? KEYS
                                         : VALUE,
                                section, key, fallback, path};
    return give(&question, value, size, unit);
}

DWORD GetPrivateProfileStringA(LPCSTR section, LPCSTR key, LPCSTR fallback, LPSTR value, DWORD size,
                               LPCSTR path) {
    return get_string(section, key, fallback, value, size, path, 1);
}

static DWORD get_section(const char *section, void *entries, DWORD size, const char *path,
                         size_t unit) {
    struct question question = {.asks = ENTRIES, .section = section, .path = path};
    return section && entries ? give(&question, entries, size, unit)
                              : (DWORD)compat_fail(ERROR_INVALID_PARAMETER);
}

DWORD GetPrivateProfileSectionA(LPCSTR section, LPSTR entries, DWORD size, LPCSTR path) {
    return get_section(section, entries, size, path, 1);
}

DWORD GetPrivateProfileSectionNamesA(LPSTR names, DWORD size, LPCSTR path) {
    return GetPrivateProfileStringA(NULL, NULL, NULL, names, size, path);
}

/* The number with which the value begins, modulo 2^32. */
UINT GetPrivateProfileIntA(LPCSTR section, LPCSTR key, INT fallback, LPCSTR path) {
    char text[32];
    if (!section || !key ||
        GetPrivateProfileStringA(section, key, "", text, sizeof text, path) == 0)
        return (UINT)fallback;
    const char *digits = text + (*text == '-' || *text == '+');
    return (UINT)strtoull(text, NULL, strncmp(digits, "0x", 2) == 0 ? 16 : 10);
}

/* Every other line stays as it is, and a new one ends as the file's first does. */
static void put_changed(FILE *changed, const struct ini *ini, const char *name, const char *key,
                        const char *value) {
    struct span body = body_of(ini), section, old = {body.end, body.end};
    const char *newline = memchr(body.start, '\n', length_of(body));
    const char *ending = newline && (newline == body.start || newline[-1] != '\r') ? "\n" : "\r\n";
    struct line line;
    bool has_section = find_section(ini, name, &section);
    bool has_key = has_section && key && find_entry(section, key, &line);
    if (has_section)
        old = !key ? section : has_key ? line.whole : (struct span){section.end, section.end};
    put(changed, (struct span){body.start - ini->mark_size, old.start});
    if (key && value) {
        if (old.start > body.start && old.start[-1] != '\n' && old.start[-1] != '\r')
            fputs(ending, changed);
        if (!has_section) {
            fputc('[', changed);
            put(changed, span_of(name));
            fprintf(changed, "]%s", ending);
        }
        put(changed, has_key ? line.name : span_of(key));
        fprintf(changed, "=%s%s", value, ending);
    }
    put(changed, (struct span){old.end, body.end});
}

static bool change(const struct ini *ini, const char *section, const char *key, const char *value,
                   const char *path) {
    struct ini result = {.is_wide = ini->is_wide};
    FILE *changed = open_memstream(&result.text, &result.size);
    if (!changed)
        return compat_fail(ERROR_NOT_ENOUGH_MEMORY);
    put_changed(changed, ini, section, key, value);
    bool whole = !ferror(changed);
    bool done = fclose(changed) == 0 && whole && result.text ? compat_ini_store(path, &result)
                                                             : compat_fail(ERROR_NOT_ENOUGH_MEMORY);
    free(result.text);
    return done;
}

BOOL WritePrivateProfileStringA(LPCSTR section, LPCSTR key, LPCSTR value, LPCSTR path) {
    if (!section) /* This asks to flush a cache, and gives FALSE on Windows too. */
        return compat_fail(ERROR_FILE_NOT_FOUND);
    /* Any of these would be read back as another section or key. */
    if (strpbrk(section, "]\r\n") || (value && strpbrk(value, "\r\n")) ||
        (key && (strpbrk(key, "=\r\n") || *span_of(key).start == '[')))
        return compat_fail(ERROR_INVALID_PARAMETER);
    struct ini ini;
    pthread_mutex_lock(&lock);
    bool done = (compat_ini_load(path, &ini) || GetLastError() == ERROR_FILE_NOT_FOUND) &&
                change(&ini, section, key, value, path);
    pthread_mutex_unlock(&lock);
    free(ini.text);
    return done;
}

/* Returns `call`, which is to use the four texts in `narrow`. */
#define WITH_ALL_NARROW(type, a, b, c, d, failure, call)                                           \
    char *narrow[4] = {NULL};                                                                      \
    type result = compat_narrow(a, narrow) && compat_narrow(b, narrow + 1) &&                      \
                          compat_narrow(c, narrow + 2) && compat_narrow(d, narrow + 3)             \
                      ? (call)                                                                     \
                      : (failure);                                                                 \
    for (size_t i = 0; i < ARRAYSIZE(narrow); i++)                                                 \
        free(narrow[i]);                                                                           \
    return result

DWORD GetPrivateProfileStringW(LPCWSTR section, LPCWSTR key, LPCWSTR fallback, LPWSTR value,
                               DWORD size, LPCWSTR path) {
    WITH_ALL_NARROW(
        DWORD, section, key, fallback, path, 0,
        get_string(narrow[0], narrow[1], narrow[2], value, size, narrow[3], sizeof *value));
}

DWORD GetPrivateProfileSectionW(LPCWSTR section, LPWSTR entries, DWORD size, LPCWSTR path) {
    WITH_TWO_NARROW(DWORD, section, path, 0,
                    get_section(first, entries, size, second, sizeof *entries));
}

DWORD GetPrivateProfileSectionNamesW(LPWSTR names, DWORD size, LPCWSTR path) {
    return GetPrivateProfileStringW(NULL, NULL, NULL, names, size, path);
}

UINT GetPrivateProfileIntW(LPCWSTR section, LPCWSTR key, INT fallback, LPCWSTR path) {
    WITH_ALL_NARROW(UINT, section, key, path, NULL, (UINT)fallback,
                    GetPrivateProfileIntA(narrow[0], narrow[1], fallback, narrow[2]));
}

BOOL WritePrivateProfileStringW(LPCWSTR section, LPCWSTR key, LPCWSTR value, LPCWSTR path) {
    WITH_ALL_NARROW(BOOL, section, key, value, path, FALSE,
                    WritePrivateProfileStringA(narrow[0], narrow[1], narrow[2], narrow[3]));
}
