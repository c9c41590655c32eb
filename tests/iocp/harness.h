/* What the conformance suite is written with: Win32 and CMocka, and nothing of Quern's, so that the
 * same source runs on the Win32 layer and on Windows.
 *
 * CMocka's assertions jump out of the test, so only the main thread may assert, and whatever a
 * thread or an operation may still touch comes from scratch(). After each test the harness closes
 * what it handed out. The suite takes one optional argument: a test's name, or a pattern with `*`.
 */
#ifndef QUERN_TESTS_IOCP_HARNESS_H
#define QUERN_TESTS_IOCP_HARNESS_H

#undef WIN32_NO_STATUS
#include <winsock2.h>

#include <mswsock.h>
#include <windows.h>
#include <ws2tcpip.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "../support/cmocka_compat.h"

/* Defines a test. CMake finds it by this line. */
#define TEST(name)                                                                                 \
    void name(void **state);                                                                       \
    void name(void **state)

bool harness_start(int argc, char **argv, const struct CMUnitTest *tests, size_t count);
int harness_end(void **state);

enum {
    PATIENCE_MS = 30000, /* Every wait is for an event, so only a failing test takes this long. */
    MOMENT_MS = 10,      /* How long a test watches for what must not happen. */
    KEY = 0x51, /* The key of a connection, listener or file that the harness associates. */
    MIB = 1 << 20
};

/* Values of OVERLAPPED.Internal. */
#define INTERNAL_PENDING 0x103u
#define INTERNAL_CANCELLED 0xC0000120u
#define INTERNAL_CONNECTION_RESET 0xC000020Du

/* True under Wine only, where it prints why the assertions that it guards are left out. */
bool wine_differs(const char *defect);

/* 0 if the call succeeded, or else its error. */
DWORD error_unless(bool succeeded);
#define ERROR_OF(succeeded) (SetLastError(0), error_unless(succeeded))
#define SOCKET_ERROR_OF(result) ERROR_OF((result) != SOCKET_ERROR)

#define assert_succeeds(call) assert_int_equal(ERROR_OF(call), 0)
#define assert_fails(call, error) assert_int_equal(ERROR_OF(call), error)
#define assert_socket_succeeds(call) assert_int_equal(SOCKET_ERROR_OF(call), 0)
#define assert_socket_fails(call, error) assert_int_equal(SOCKET_ERROR_OF(call), error)
#define assert_pends(error) assert_int_equal(error, ERROR_IO_PENDING)
/* The operation was accepted, whether or not it has finished. */
#define assert_starts(error) assert_int_equal(unless_pending(error), 0)
/* It failed at once, with whatever error. */
#define assert_refused(succeeded) assert_in_range(unless_pending(ERROR_OF(succeeded)), 1, MAXWORD)
DWORD unless_pending(DWORD error);

#define assert_signalled(handle) assert_int_equal(WaitForSingleObject(handle, PATIENCE_MS), 0)
#define assert_unsignalled(handle) assert_int_equal(WaitForSingleObject(handle, 0), WAIT_TIMEOUT)

/* Zeroed memory that lasts as long as the process. Main thread only, as is all that asserts. */
void *scratch(size_t size);
#define NEW(type) ((type *)scratch(sizeof(type)))
/* `size` bytes in which a misplaced piece shows. */
char *pattern(size_t size);

/* Has the harness close a handle after the test, unless close_handle() or close_socket() did. */
HANDLE keep(HANDLE handle);
SOCKET keep_socket(SOCKET handle);
void close_handle(HANDLE handle);
void close_socket(SOCKET handle);

HANDLE new_port(DWORD concurrency);
HANDLE new_event(void); /* Manual reset, not set. */
HANDLE start_thread(LPTHREAD_START_ROUTINE function, void *argument);
DWORD join(HANDLE thread); /* Returns its exit code. */

/* Reads what other threads change with the Interlocked calls. Any thread. */
LONG peek(volatile LONG *value);
/* False if patience ran out. The first sleeps meanwhile; the second never blocks. Any thread. */
bool sleep_until(volatile LONG *value, LONG least);
bool spin_until(volatile LONG *value, LONG least);

/* A path at which there is no file, and whose file is deleted after the test. */
const char *new_path(void);
HANDLE open_file(const char *path, DWORD access, DWORD share, DWORD disposition, DWORD flags);
/* The path of a new file with these contents. */
const char *file_with(const void *data, DWORD size);

/* What GetQueuedCompletionStatus() gave. */
struct packet {
    DWORD error;
    DWORD bytes;
    ULONG_PTR key;
    OVERLAPPED *overlapped;
};

struct packet take(HANDLE port, DWORD timeout_ms); /* Any thread. */
void associate(HANDLE port, SOCKET handle, ULONG_PTR key);

/* The port's next packet is that of `request`, with KEY. */
#define assert_packet(port, request, expected_error, expected_bytes)                               \
    do {                                                                                           \
        struct packet taken = take(port, PATIENCE_MS);                                             \
        assert_int_equal(taken.error, expected_error);                                             \
        assert_ptr_equal(taken.overlapped, &(request)->overlapped);                                \
        assert_int_equal(taken.bytes, expected_bytes);                                             \
        assert_int_equal(taken.key, KEY);                                                          \
    } while (0)
#define assert_no_packet(port) assert_int_equal(take(port, MOMENT_MS).error, WAIT_TIMEOUT)

struct request {
    OVERLAPPED overlapped;
    DWORD bytes;
    DWORD flags;
    char data[256];
};

struct request *new_request(void);
/* Its completion sets a new event and queues no packet. */
struct request *new_unqueued_request(void);
HANDLE event_of(const struct request *request);

/* These return 0 or the error. Any thread. */
DWORD start_receive(SOCKET handle, struct request *request, ULONG size);
DWORD start_send(SOCKET handle, struct request *request, const char *data, ULONG size);
DWORD socket_result(SOCKET handle, struct request *request); /* Does not wait. */

/* Overlapped sockets on 127.0.0.1, whose blocking receives give up with patience. */
SOCKET new_socket(int type);
SOCKET bound_socket(int type);
SOCKET new_listener(void);
SOCKET connect_to(SOCKET listener);
struct sockaddr_in address_of(SOCKET handle);
void set_option(SOCKET handle, int level, int name, int value);
int option_of(SOCKET handle, int level, int name);

struct connection {
    HANDLE port;
    SOCKET ours; /* The side under test. */
    SOCKET peer;
};

struct connection unassociated_connection(void);
/* Its `ours` is associated with its port. */
struct connection new_connection(void);
struct connection new_datagram_connection(void);

DWORD unconnected_send_error(void);
void send_text(SOCKET handle, const char *text);
/* Receives `size` bytes, and compares them. */
void expect_bytes(SOCKET handle, const char *expected, size_t size);
void expect_text(SOCKET handle, const char *expected);
void expect_end(SOCKET handle);
void wait_readable(SOCKET handle);
void reset(SOCKET handle);
/* Starts a send that is too large to finish until the peer reads. */
struct request *stuck_send(struct connection connection);
enum {
    STUCK_SIZE = 16 * MIB
};

/* Stores the extension function with that GUID. */
#define LOAD_EXTENSION(handle, identifier, pointer)                                                \
    do {                                                                                           \
        GUID wanted = identifier;                                                                  \
        DWORD stored = 0;                                                                          \
        assert_socket_succeeds(WSAIoctl(handle, SIO_GET_EXTENSION_FUNCTION_POINTER, &wanted,       \
                                        sizeof wanted, &(pointer), sizeof(pointer), &stored, NULL, \
                                        NULL));                                                    \
        assert_int_equal(stored, sizeof(pointer));                                                 \
    } while (0)

#endif
