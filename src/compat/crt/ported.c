/* The standard calls that behave otherwise on Windows. quern-port renames them in a program. */
#include "compat/handle.h"

#include <conio.h>
#include <quern_port.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): only some systems have it. */

static _Thread_local unsigned random_state = 1;
static uint64_t start_ns;

void quern_iocp_srand(unsigned seed) {
    random_state = seed;
}

/* The same sequence as on Windows, since programs use it to agree with their peers. */
int quern_iocp_rand(void) {
    random_state = random_state * 214013 + 2531011;
    return (int)(random_state >> 16 & QUERN_PORT_RAND_MAX);
}

__attribute__((constructor(101))) static void note_start(void) {
    start_ns = quern_now();
}

/* On Windows it counts milliseconds on the wall clock, and not processor time. */
clock_t quern_iocp_clock(void) {
    return (clock_t)((quern_now() - start_ns) / QUERN_MILLISECOND);
}

/* The two commands of cmd.exe that console programs commonly run. */
int quern_iocp_system(const char *command) {
    if (command && strncasecmp(command, "pause", 5) == 0 && strchr(" >", command[5])) {
        if (!strchr(command, '>'))
            puts("Press any key to continue . . .");
        _getch();
        return 0;
    }
    if (command && strcasecmp(command, "cls") == 0)
        return isatty(STDOUT_FILENO) && fputs("\033[H\033[2J", stdout) == EOF;
    int status = system(command); /* NOLINT(cert-env33-c): the program asked for a shell. */
    return command && status > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : status;
}

/* Narrow text is always UTF-8, so a locale that only Windows knows, such as "korean", is that. */
char *quern_iocp_setlocale(int category, const char *name) {
    char *result = setlocale(category, name);
    return result || !name ? result : setlocale(category, "C.UTF-8");
}

int quern_iocp_dequeue(void *port, unsigned *bytes, void *key, size_t key_size,
                       OVERLAPPED **overlapped, unsigned timeout_ms) {
    if (key_size != sizeof(DWORD))
        return GetQueuedCompletionStatus(port, bytes, key, overlapped, timeout_ms);
    ULONG_PTR whole = *(DWORD *)key;
    BOOL result = GetQueuedCompletionStatus(port, bytes, &whole, overlapped, timeout_ms);
    *(DWORD *)key = (DWORD)whole;
    return result;
}

int quern_iocp_run_narrow(void (*start)(void), int count, char **arguments) {
    return ((int (*)(int, char **, char **))start)(count, arguments, environ);
}
