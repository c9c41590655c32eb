/* A child has a copy of every descriptor until its program is loaded. What a close has given up
 * must be free all the same. */
#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <quern.h>
#include <quern_iocp.h>
#include <unistd.h>

enum {
    ROUNDS = 200
};

struct spawner {
    volatile LONG spawned, stops;
};

static DWORD WINAPI spawn_until_told(void *argument) {
    struct spawner *spawner = argument;
    quern_process_config config = {.arguments = (const char *const[]){"true", NULL}};
    quern_process *process;
    while (!peek(&spawner->stops)) {
        if (quern_process_spawn(quern_pool(quern_iocp_runtime()), &config, &process, NULL) < 0)
            return 1;
        quern_process_destroy(process);
        InterlockedIncrement(&spawner->spawned);
    }
    return 0;
}

/* `round` returns false if it failed. Each begins once another spawn has ended. */
static void repeat_during_spawns(bool (*round)(void *argument), void *argument) {
    struct spawner *spawner = NEW(struct spawner);
    HANDLE thread = start_thread(spawn_until_told, spawner);
    int failures = 0;
    for (LONG i = 1; i <= ROUNDS; i++)
        do
            failures += !round(argument);
        while (peek(&spawner->spawned) < i && WaitForSingleObject(thread, 0) == WAIT_TIMEOUT);
    InterlockedIncrement(&spawner->stops);
    assert_int_equal(join(thread), 0);
    assert_int_equal(failures, 0);
}

struct binding {
    int type;
    bool listens, selects;
    struct sockaddr_in address;
};

static bool bind_and_close(void *argument) {
    struct binding *binding = argument;
    SOCKET handle = socket(AF_INET, binding->type, 0);
    WSAEVENT event = WSACreateEvent();
    bool done = bind(handle, (struct sockaddr *)&binding->address, sizeof binding->address) == 0 &&
                (!binding->listens || listen(handle, 1) == 0) &&
                (!binding->selects || WSAEventSelect(handle, event, FD_READ | FD_ACCEPT) == 0);
    return (closesocket(handle) == 0) & WSACloseEvent(event) & done;
}

/* The port is on a loopback address that no other process uses, so none takes it in between. */
static void bind_during_spawns(struct binding binding) {
    SOCKET first = bound_socket(binding.type);
    binding.address = address_of(first);
    binding.address.sin_addr.s_addr = htonl(0x7F400000u | (GetCurrentProcessId() & 0x3FFFFF));
    if (ERROR_OF(bind_and_close(&binding)) == WSAEADDRNOTAVAIL)
        skip(); /* This system has only one loopback address. */
    repeat_during_spawns(bind_and_close, &binding);
}

TEST(closing_a_listener_frees_its_port_during_a_spawn) {
    bind_during_spawns((struct binding){.type = SOCK_STREAM, .listens = true});
}

TEST(closing_a_selected_datagram_socket_frees_its_port_during_a_spawn) {
    bind_during_spawns((struct binding){.type = SOCK_DGRAM, .selects = true});
}

TEST(closing_a_descriptor_twice_is_an_error) {
    int descriptor = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 200);
    assert_int_equal(quern_descriptor_close(descriptor), 0);
    assert_int_equal(quern_descriptor_close(descriptor), QUERN_EBADF);
}

#ifdef F_SETLEASE
struct writing {
    const char *path;
    DWORD flags;
};

/* Linux refuses a read lease, as it refuses to run a file, while that is open for writing. */
static bool write_and_close(void *argument) {
    struct writing *writing = argument;
    OVERLAPPED overlapped = {0};
    HANDLE file =
        CreateFileA(writing->path, GENERIC_WRITE, 0, NULL, OPEN_ALWAYS, writing->flags, NULL);
    bool done = unless_pending(ERROR_OF(WriteFile(file, "x", 1, NULL, &overlapped))) == 0;
    done &= CloseHandle(file);
    int reader = open(writing->path, O_RDONLY | O_CLOEXEC);
    done &= fcntl(reader, F_SETLEASE, F_RDLCK) == 0 || errno != EAGAIN;
    fcntl(reader, F_SETLEASE, F_UNLCK);
    close(reader);
    return done;
}
#endif

static void write_during_spawns(DWORD flags) {
#ifdef F_SETLEASE
    repeat_during_spawns(write_and_close, &(struct writing){new_path(), flags});
#else
    skip();
#endif
}

TEST(a_closed_file_is_not_open_for_writing_during_a_spawn) {
    write_during_spawns(0);
}

TEST(a_closed_overlapped_file_is_not_open_for_writing_during_a_spawn) {
    write_during_spawns(FILE_FLAG_OVERLAPPED);
}
