/* C's streams with Windows's paths, and the keyboard. */
#include "compat/crt/wide.h"

#include <conio.h>
#include <poll.h>
#include <quern_port.h>
#include <stdatomic.h>
#include <termios.h>
#include <unistd.h>

struct opening {
    char mode[8];
    FILE *file; /* The stream to open again, if any; and then the result. */
};

static void open_native(const char *path, void *context) {
    struct opening *opening = context;
    opening->file =
        opening->file ? freopen(path, opening->mode, opening->file) : fopen(path, opening->mode);
}

/* Of a mode such as "rt+, ccs=UTF-8", the system needs only the letters that it knows. */
static FILE *open_stream(const char *path, const char *mode, FILE *old) {
    struct opening opening = {.file = old};
    for (size_t count = 0; mode && *mode && *mode != ',' && count < sizeof opening.mode - 1; mode++)
        if (strchr("rwab+x", *mode))
            opening.mode[count++] = *mode;
    bool reads_text = strcmp(opening.mode, "r") == 0;
    return quern_iocp_open_path(path, reads_text, open_native, &opening) ? opening.file : NULL;
}

FILE *quern_iocp_fopen(const char *path, const char *mode) {
    return open_stream(path, mode, NULL);
}

/* The standard streams are the console already. */
FILE *quern_iocp_freopen(const char *path, const char *mode, FILE *file) {
    bool console = path && (!strcasecmp(path, "CONOUT$") || !strcasecmp(path, "CONIN$"));
    return console && fileno(file) <= STDERR_FILENO ? file : open_stream(path, mode, file);
}

errno_t quern_iocp_fopen_s(FILE **file, const char *path, const char *mode) {
    if (!file)
        return errno = EINVAL;
    return (*file = quern_iocp_fopen(path, mode)) ? 0 : errno;
}

errno_t quern_iocp_freopen_s(FILE **opened, const char *path, const char *mode, FILE *file) {
    if (!opened || !file)
        return errno = EINVAL;
    return (*opened = quern_iocp_freopen(path, mode, file)) ? 0 : errno;
}

/* It is an error only if the file has more than fits. */
size_t quern_iocp_fread_s(void *to, size_t size, size_t item_size, size_t count, FILE *file) {
    size_t most = item_size != 0 ? min(count, size / item_size) : count;
    size_t got = fread(to, item_size, most, file);
    if (got < most || most == count || getc(file) == EOF)
        return got;
    memset(to, 0, size);
    errno = ERANGE;
    return 0;
}

FILE *_wfopen(const WCHAR *path, const WCHAR *mode) {
    WITH_TWO_NARROW(FILE *, path, mode, NULL, quern_iocp_fopen(first, second));
}

errno_t _wfopen_s(FILE **file, const WCHAR *path, const WCHAR *mode) {
    if (!file)
        return errno = EINVAL;
    return (*file = _wfopen(path, mode)) ? 0 : errno;
}

char *quern_iocp_gets_s(char *text, size_t size) {
    size_t length = 0;
    int next = EOF;
    while (text && (next = getchar()) != EOF && next != '\n')
        if (length++ < size)
            text[length - 1] = (char)next;
    if (text && size != 0)
        text[length < size ? length : 0] = '\0';
    if (length >= size)
        errno = ERANGE;
    return length < size && (length != 0 || next != EOF) ? text : NULL;
}

/* Reads a character at a time, so that none is split or lost when the buffer fills. */
WCHAR *quern_iocp_fgetws(WCHAR *text, int size, FILE *file) {
    size_t length = 0;
    for (int first = 0; first != '\n' && (first = getc(file)) != EOF;) {
        size_t count = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : first >= 0xC0 ? 2 : 1;
        if (size <= 0 || length + (count == 4 ? 2 : 1) >= (size_t)size) {
            ungetc(first, file);
            break;
        }
        char bytes[4] = {(char)first};
        count = 1 + fread(bytes + 1, 1, count - 1, file);
        length +=
            compat_utf8_to_utf16(bytes, count, text + length, (size_t)size - 1 - length).written;
    }
    if (length != 0)
        text[length] = 0;
    return length != 0 ? text : NULL;
}

/* A key that _kbhit has read and _getch has not yet returned, or EOF. */
static _Atomic int waiting_key = EOF;

/* A terminal gives keys at once, and without echo, only for the time of this call. */
static int read_key(int timeout_ms) {
    struct termios before;
    bool terminal = tcgetattr(STDIN_FILENO, &before) == 0;
    if (terminal) {
        struct termios raw = before;
        raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        raw.c_cc[VMIN] = 1;
        raw.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    int ready;
    while ((ready = poll(&input, 1, timeout_ms)) < 0 && errno == EINTR)
        continue;
    BYTE key;
    bool got = ready > 0 && read(STDIN_FILENO, &key, 1) == 1;
    if (terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &before);
    return !got ? EOF : key == '\n' ? '\r' : key;
}

int _kbhit(void) {
    if (waiting_key == EOF)
        waiting_key = read_key(0);
    return waiting_key != EOF;
}

int _getch(void) {
    fflush(stdout);
    int key = atomic_exchange(&waiting_key, EOF);
    return key != EOF ? key : read_key(-1);
}

int _getche(void) {
    int key = _getch();
    return key == EOF ? EOF : _putch(key);
}

int _putch(int character) {
    return putchar(character) == EOF || fflush(stdout) != 0 ? EOF : character;
}
