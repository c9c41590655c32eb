/* Running tests, and the handles, threads and files that they use. */
#include "harness.h"

#include <stdlib.h>

enum {
    MOST_KEPT = 512
};

static struct kept {
    HANDLE handle;
    bool is_socket;
} kept[MOST_KEPT];
static size_t kept_count;
static const char *paths[MOST_KEPT];
static size_t path_count;
static bool under_wine;

bool harness_start(int argc, char **argv, const struct CMUnitTest *tests, size_t count) {
    if (argc > 1) {
        size_t matches = strchr(argv[1], '*') != NULL;
        for (size_t i = 0; i < count; i++)
            matches += strcmp(tests[i].name, argv[1]) == 0;
        if (matches == 0 || argc > 2) {
            fprintf(stderr, "%s: give the name of one test, or a pattern with *\n", argv[0]);
            return false;
        }
        cmocka_set_test_filter(argv[1]);
    }
    under_wine =
        GetFileAttributesA("C:\\windows\\system32\\wineboot.exe") != INVALID_FILE_ATTRIBUTES;
    WSADATA data;
    return WSAStartup(MAKEWORD(2, 2), &data) == 0;
}

static bool release(size_t index) {
    struct kept entry = kept[index];
    kept[index] = kept[--kept_count];
    return entry.is_socket ? closesocket((SOCKET)entry.handle) == 0 : CloseHandle(entry.handle);
}

int harness_end(void **state) {
    int failures = 0;
    while (kept_count > 0)
        failures += !release(kept_count - 1);
    while (path_count > 0)
        DeleteFileA(paths[--path_count]);
    return failures;
}

bool wine_differs(const char *defect) {
    if (under_wine)
        print_message("  not checked under Wine: %s\n", defect);
    return under_wine;
}

DWORD error_unless(bool succeeded) {
    if (succeeded)
        return 0;
    DWORD error = GetLastError();
    return error ? error : MAXDWORD;
}

DWORD unless_pending(DWORD error) {
    return error == ERROR_IO_PENDING ? 0 : error;
}

void *scratch(size_t size) {
    /* Chained, so that a leak checker sees them as in use. */
    static struct block {
        struct block *previous;
        size_t size;
    } *volatile last;
    struct block *block = calloc(1, sizeof *block + size);
    if (!block)
        abort();
    *block = (struct block){last, size};
    last = block;
    return block + 1;
}

char *pattern(size_t size) {
    static uint32_t *words;
    const size_t most = 2 * (size_t)STUCK_SIZE;
    static size_t filled;
    if (!words)
        words = scratch(most);
    assert_true(size <= most);
    for (; filled * sizeof *words < size; filled++)
        words[filled] = (uint32_t)(filled + 1) * 2654435761u;
    return (char *)words;
}

static HANDLE remember(HANDLE handle, bool is_socket) {
    assert_int_equal(error_unless(handle != NULL && handle != INVALID_HANDLE_VALUE), 0);
    assert_true(kept_count < MOST_KEPT);
    kept[kept_count++] = (struct kept){handle, is_socket};
    return handle;
}

HANDLE keep(HANDLE handle) {
    return remember(handle, false);
}

SOCKET keep_socket(SOCKET handle) {
    return (SOCKET)remember((HANDLE)handle, true);
}

void close_handle(HANDLE handle) {
    size_t index = 0;
    while (index < kept_count && kept[index].handle != handle)
        index++;
    assert_true(index < kept_count);
    assert_succeeds(release(index));
}

void close_socket(SOCKET handle) {
    close_handle((HANDLE)handle);
}

HANDLE new_port(DWORD concurrency) {
    return keep(CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, concurrency));
}

HANDLE new_event(void) {
    return keep(CreateEventA(NULL, TRUE, FALSE, NULL));
}

HANDLE start_thread(LPTHREAD_START_ROUTINE function, void *argument) {
    return keep(CreateThread(NULL, 0, function, argument, 0, NULL));
}

DWORD join(HANDLE thread) {
    DWORD code = 0;
    assert_int_equal(WaitForSingleObject(thread, 2 * PATIENCE_MS), WAIT_OBJECT_0);
    assert_succeeds(GetExitCodeThread(thread, &code));
    return code;
}

LONG peek(volatile LONG *value) {
    return InterlockedCompareExchange(value, 0, 0);
}

static bool wait_until(volatile LONG *value, LONG least, bool sleeping) {
    ULONGLONG deadline_ms = GetTickCount64() + PATIENCE_MS;
    while (peek(value) < least) {
        if (GetTickCount64() > deadline_ms)
            return false;
        if (sleeping)
            Sleep(1);
    }
    return true;
}

bool sleep_until(volatile LONG *value, LONG least) {
    return wait_until(value, least, true);
}

bool spin_until(volatile LONG *value, LONG least) {
    return wait_until(value, least, false);
}

const char *new_path(void) {
    char folder[MAX_PATH];
    char *reserved = scratch(MAX_PATH);
    char *path = scratch(2 * MAX_PATH);
    assert_in_range(GetTempPathA(sizeof folder, folder), 1, sizeof folder - 1);
    assert_succeeds(GetTempFileNameA(folder, "qrn", 0, reserved));
    snprintf(path, 2 * MAX_PATH, "%s with spaces", reserved);
    assert_true(path_count + 2 <= MOST_KEPT);
    paths[path_count++] = reserved;
    return paths[path_count++] = path;
}

HANDLE open_file(const char *path, DWORD access, DWORD share, DWORD disposition, DWORD flags) {
    return keep(CreateFileA(path, access, share, NULL, disposition, flags, NULL));
}

const char *file_with(const void *data, DWORD size) {
    const char *path = new_path();
    HANDLE file = open_file(path, GENERIC_WRITE, 0, CREATE_NEW, FILE_ATTRIBUTE_NORMAL);
    DWORD written = 0;
    assert_succeeds(WriteFile(file, data, size, &written, NULL));
    assert_int_equal(written, size);
    close_handle(file);
    return path;
}

struct packet take(HANDLE port, DWORD timeout_ms) {
    static OVERLAPPED untouched;
    struct packet packet = {.bytes = MAXDWORD, .overlapped = &untouched};
    packet.error = ERROR_OF(GetQueuedCompletionStatus(port, &packet.bytes, &packet.key,
                                                      &packet.overlapped, timeout_ms));
    return packet;
}

struct request *new_request(void) {
    return NEW(struct request);
}

struct request *new_unqueued_request(void) {
    struct request *request = new_request();
    request->overlapped.hEvent = (HANDLE)((ULONG_PTR)new_event() | 1);
    return request;
}

HANDLE event_of(const struct request *request) {
    return (HANDLE)((ULONG_PTR)request->overlapped.hEvent & ~(ULONG_PTR)1);
}
