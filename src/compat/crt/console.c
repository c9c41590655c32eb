/* The standard handles, messages for the user, and control events, which are signals here. */
#include "compat/io/file.h"

#include <fcntl.h>
#include <signal.h>

enum {
    MOST_HANDLERS = 64,
    GRACE_MS = 5000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static HANDLE standard[3];
static struct handlers {
    size_t count;
    PHANDLER_ROUTINE routines[MOST_HANDLERS];
} handlers;
static bool ignores_interrupts;

static struct source {
    int number;
    DWORD event;
    quern_signal *watch;
} sources[] = {{SIGINT, CTRL_C_EVENT, NULL},
               {SIGQUIT, CTRL_BREAK_EVENT, NULL},
               {SIGHUP, CTRL_CLOSE_EVENT, NULL},
               {SIGTERM, CTRL_SHUTDOWN_EVENT, NULL}};

struct listener {
    quern_op op;
    const struct source *source;
    quern_signal *watch;
};

HANDLE GetStdHandle(DWORD which) {
    DWORD index = STD_INPUT_HANDLE - which;
    if (index >= ARRAYSIZE(standard)) {
        SetLastError(ERROR_INVALID_HANDLE);
        return INVALID_HANDLE_VALUE;
    }
    pthread_mutex_lock(&lock);
    int copy = standard[index] ? -1 : fcntl((int)index, F_DUPFD_CLOEXEC, 3);
    struct file *file = copy < 0 ? NULL : compat_file_create(copy);
    if (file) {
        file->readable = index == 0;
        file->writable = index != 0;
        standard[index] = compat_handle_open(file);
    }
    HANDLE handle = standard[index];
    pthread_mutex_unlock(&lock);
    return handle;
}

BOOL WriteConsoleA(HANDLE console, LPCVOID text, DWORD size, DWORD *bytes, LPVOID reserved) {
    return reserved ? compat_fail(ERROR_INVALID_PARAMETER)
                    : WriteFile(console, text, size, bytes, NULL);
}

/* Nobody can be asked, so the only button is OK. */
int MessageBoxA(HWND owner, LPCSTR text, LPCSTR caption, UINT type) {
    if (owner || (type & 0xF) != MB_OK)
        return compat_fail(ERROR_NOT_SUPPORTED);
    fprintf(stderr, "%s: %s\n", caption ? caption : "Error", text ? text : "");
    return IDOK;
}

void OutputDebugStringA(LPCSTR text) {
    if (text && getenv("QUERN_IOCP_DEBUG"))
        fputs(text, stderr);
}

void quern_iocp_finally_skipped(const char *place) {
    fprintf(stderr, "%s: a jump or an exception has left this __finally's __try; use __leave\n",
            place);
    abort();
}

/* As on Windows, each event has a thread of its own, and the latest handler is asked first. */
static DWORD handle_event(void *argument) {
    const struct source *source = argument;
    pthread_mutex_lock(&lock);
    struct handlers asked = handlers;
    bool handled = ignores_interrupts && source->event == CTRL_C_EVENT;
    pthread_mutex_unlock(&lock);
    while (!handled && asked.count > 0)
        handled = asked.routines[--asked.count](source->event);
    if (handled && (source->event == CTRL_C_EVENT || source->event == CTRL_BREAK_EVENT))
        return 0;
    if (handled)
        Sleep(GRACE_MS);
    signal(source->number, SIG_DFL);
    raise(source->number);
    _Exit(128 + source->number);
}

static void on_signal(quern_op *op);

/* With the lock held. */
static int listen_for(struct listener *listener) {
    int status = listener->source->watch == listener->watch
                     ? quern_signal_wait(&listener->op, listener->watch,
                                         quern_pool(quern_iocp_runtime()), on_signal)
                     : QUERN_ECLOSED;
    if (status < 0)
        free(listener);
    return status;
}

static void on_signal(quern_op *op) {
    struct listener *listener = CONTAINING_RECORD(op, struct listener, op);
    if (op->status < 0) {
        free(listener);
        return;
    }
    CloseHandle(CreateThread(NULL, 0, handle_event, (void *)listener->source, 0, NULL));
    pthread_mutex_lock(&lock);
    listen_for(listener);
    pthread_mutex_unlock(&lock);
}

/* Signals are caught only while the program has asked for something. */
static int update_watch(struct source *source) {
    bool wanted = handlers.count != 0 || (ignores_interrupts && source->event == CTRL_C_EVENT);
    if (!wanted) {
        quern_signal_destroy(source->watch);
        source->watch = NULL;
    }
    if (!wanted || source->watch)
        return 0;
    struct listener *listener = quern_iocp_runtime() ? calloc(1, sizeof *listener) : NULL;
    int status = listener
                     ? quern_signal_create(quern_iocp_runtime(), source->number, &source->watch)
                     : QUERN_ENOMEM;
    if (status < 0) {
        free(listener);
        return status;
    }
    listener->source = source;
    listener->watch = source->watch;
    return listen_for(listener);
}

static NTSTATUS change_handlers(PHANDLER_ROUTINE handler, bool add) {
    if (!handler) {
        ignores_interrupts = add;
        return STATUS_SUCCESS;
    }
    if (add && handlers.count == MOST_HANDLERS)
        return STATUS_NO_MEMORY;
    if (add) {
        handlers.routines[handlers.count++] = handler;
        return STATUS_SUCCESS;
    }
    for (size_t i = handlers.count; i-- > 0;) {
        if (handlers.routines[i] == handler) {
            memmove(&handlers.routines[i], &handlers.routines[i + 1],
                    (--handlers.count - i) * sizeof handler);
            return STATUS_SUCCESS;
        }
    }
    return STATUS_INVALID_PARAMETER;
}

BOOL SetConsoleCtrlHandler(PHANDLER_ROUTINE handler, BOOL add) {
    pthread_mutex_lock(&lock);
    NTSTATUS status = change_handlers(handler, add);
    for (size_t i = 0; status == STATUS_SUCCESS && i < ARRAYSIZE(sources); i++)
        status = compat_from_quern(update_watch(&sources[i]));
    pthread_mutex_unlock(&lock);
    return compat_win32_result(status);
}

/* It reaches this process alone. */
BOOL GenerateConsoleCtrlEvent(DWORD event, DWORD process_group) {
    if ((event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) || process_group != 0)
        return compat_fail(ERROR_INVALID_PARAMETER);
    return CloseHandle(CreateThread(NULL, 0, handle_event, &sources[event], 0, NULL));
}
