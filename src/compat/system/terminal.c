/* The console's colours, cursor, title and modes, as a terminal's escape sequences and settings. */
#include "compat/crt/wide.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    PLAIN = FOREGROUND_RED | FOREGROUND_GREEN | FOREGROUND_BLUE,
    OUTPUT_MODE =
        ENABLE_PROCESSED_OUTPUT | ENABLE_WRAP_AT_EOL_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING
};

static const struct {
    DWORD mode;
    tcflag_t flag;
} input_modes[] = {
    {ENABLE_PROCESSED_INPUT, ISIG}, {ENABLE_LINE_INPUT, ICANON}, {ENABLE_ECHO_INPUT, ECHO}};

static WORD current_attributes = PLAIN;

static bool is_console(HANDLE handle, int descriptor) {
    return isatty(descriptor) && handle == GetStdHandle(STD_INPUT_HANDLE - (DWORD)descriptor);
}

/* The stream through which the program's own text goes, or NULL with the last error set. */
static FILE *screen_of(HANDLE handle) {
    return is_console(handle, STDOUT_FILENO)   ? stdout
           : is_console(handle, STDERR_FILENO) ? stderr
                                               : compat_fail_null(ERROR_INVALID_HANDLE);
}

/* Windows shows text at once, so what the C library still holds goes first. */
static BOOL show(FILE *screen, const char *sequence) {
    if (!screen)
        return FALSE;
    fflush(screen);
    size_t size = strlen(sequence);
    return write(fileno(screen), sequence, size) == (ssize_t)size || compat_fail(ERROR_WRITE_FAULT);
}

/* A terminal numbers red and blue the other way round. */
static int colour_of(int bits, int first) {
    return first + (bits & 8 ? 60 : 0) + ((bits & 1) << 2 | (bits & 2) | (bits & 4) >> 2);
}

/* Grey and black, Windows's defaults, stand for the terminal's own. */
BOOL SetConsoleTextAttribute(HANDLE console, WORD attributes) {
    char sequence[32];
    int text = attributes & 0xF, ground = attributes >> 4 & 0xF;
    snprintf(sequence, sizeof sequence, "\033[%d;%dm", text == PLAIN ? 39 : colour_of(text, 30),
             ground == 0 ? 49 : colour_of(ground, 40));
    if (!show(screen_of(console), sequence))
        return FALSE;
    __atomic_store_n(&current_attributes, attributes, __ATOMIC_RELAXED);
    return TRUE;
}

BOOL GetConsoleScreenBufferInfo(HANDLE console, PCONSOLE_SCREEN_BUFFER_INFO info) {
    struct winsize window;
    FILE *screen = screen_of(console);
    if (!screen || ioctl(fileno(screen), TIOCGWINSZ, &window) < 0)
        return compat_fail(ERROR_INVALID_HANDLE);
    COORD size = {(SHORT)window.ws_col, (SHORT)window.ws_row};
    *info = (CONSOLE_SCREEN_BUFFER_INFO){size,
                                         __atomic_load_n(&current_attributes, __ATOMIC_RELAXED),
                                         {0, 0, (SHORT)(size.X - 1), (SHORT)(size.Y - 1)},
                                         size};
    return TRUE;
}

BOOL SetConsoleCursorPosition(HANDLE console, COORD position) {
    char sequence[32];
    if (position.X < 0 || position.Y < 0)
        return compat_fail(ERROR_INVALID_PARAMETER);
    snprintf(sequence, sizeof sequence, "\033[%d;%dH", position.Y + 1, position.X + 1);
    return show(screen_of(console), sequence);
}

BOOL SetConsoleCursorInfo(HANDLE console, const CONSOLE_CURSOR_INFO *info) {
    if (!info || info->dwSize < 1 || info->dwSize > 100)
        return compat_fail(ERROR_INVALID_PARAMETER);
    return show(screen_of(console), info->bVisible ? "\033[?25h" : "\033[?25l");
}

BOOL SetConsoleTitleA(LPCSTR title) {
    char sequence[1024] = "\033]0;";
    size_t length = strlen(sequence);
    if (!title)
        return compat_fail(ERROR_INVALID_PARAMETER);
    /* A control character would end the title, and the rest would be commands. */
    for (const unsigned char *at = (const void *)title; *at && length < sizeof sequence - 2; at++)
        if (*at == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0)
            at++;
        else if (*at >= ' ' && *at != 0x7F)
            sequence[length++] = (char)*at;
    sequence[length] = '\a';
    return show(
        screen_of(GetStdHandle(isatty(STDOUT_FILENO) ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE)),
        sequence);
}

BOOL SetConsoleTitleW(LPCWSTR title) {
    WITH_NARROW(BOOL, title, FALSE, SetConsoleTitleA(narrow));
}

static bool get_keyboard(HANDLE console, struct termios *settings) {
    return is_console(console, STDIN_FILENO) && tcgetattr(STDIN_FILENO, settings) == 0;
}

BOOL GetConsoleMode(HANDLE console, DWORD *mode) {
    struct termios settings;
    if (!get_keyboard(console, &settings)) {
        if (!screen_of(console))
            return FALSE;
        *mode = OUTPUT_MODE;
        return TRUE;
    }
    *mode = 0;
    for (size_t i = 0; i < ARRAYSIZE(input_modes); i++)
        *mode |= settings.c_lflag & input_modes[i].flag ? input_modes[i].mode : 0;
    return TRUE;
}

/* The modes for the mouse and for editing are the terminal's to choose, and read back as off. */
BOOL SetConsoleMode(HANDLE console, DWORD mode) {
    struct termios settings;
    if (!get_keyboard(console, &settings))
        return screen_of(console) &&
               (!(mode & ~(DWORD)OUTPUT_MODE) || compat_fail(ERROR_INVALID_PARAMETER));
    for (size_t i = 0; i < ARRAYSIZE(input_modes); i++)
        settings.c_lflag = mode & input_modes[i].mode ? settings.c_lflag | input_modes[i].flag
                                                      : settings.c_lflag & ~input_modes[i].flag;
    settings.c_cc[VMIN] = settings.c_lflag & ICANON ? settings.c_cc[VMIN] : 1;
    return tcsetattr(STDIN_FILENO, TCSANOW, &settings) == 0 ||
           compat_win32_result(compat_from_errno(errno));
}

UINT GetConsoleOutputCP(void) {
    return CP_UTF8;
}

BOOL SetConsoleOutputCP(UINT page) {
    return page == CP_UTF8 || compat_fail(ERROR_INVALID_PARAMETER);
}
