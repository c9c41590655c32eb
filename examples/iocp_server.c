/* An echo server in plain Win32, on a completion port. It builds unchanged for Windows and, against
 * quern::iocp, for other systems. Ctrl+C stops it.
 *
 *     iocp_server PORT
 *
 * Each connection has one operation in flight, so one worker at a time has it in hand. */
#include <winsock2.h>

#include <mswsock.h>
#include <windows.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    WAITING_ACCEPTS = 16,
    MOST_WORKERS = MAXIMUM_WAIT_OBJECTS,
    ADDRESS_SLOT = sizeof(SOCKADDR_IN) + 16,
    RETRY_MS = 100
};

struct connection {
    OVERLAPPED overlapped;
    SOCKET socket;
    enum {
        ACCEPTING,
        RECEIVING,
        SENDING
    } state;
    struct connection *previous, *next;
    char data[16 * 1024];
};

static HANDLE port, stop_requested, all_closed;
static SOCKET listener;

/* Starting an operation shares this lock. Stopping owns it, so that none starts after the sweep. */
static SRWLOCK lock = SRWLOCK_INIT;
static struct connection connections = {.previous = &connections, .next = &connections};
static BOOL stopping;

static void check(BOOL succeeded, const char *step) {
    if (succeeded)
        return;
    fprintf(stderr, "iocp_server: cannot %s: error %lu\n", step, GetLastError());
    ExitProcess(1);
}

static void end_connection(struct connection *connection) {
    AcquireSRWLockExclusive(&lock);
    connection->previous->next = connection->next;
    connection->next->previous = connection->previous;
    if (connection->socket != INVALID_SOCKET)
        closesocket(connection->socket);
    if (stopping && connections.next == &connections)
        SetEvent(all_closed);
    ReleaseSRWLockExclusive(&lock);
    HeapFree(GetProcessHeap(), 0, connection);
}

static BOOL start_accept(struct connection *connection) {
    DWORD bytes;
    connection->socket = WSASocketW(AF_INET, SOCK_STREAM, 0, NULL, 0, WSA_FLAG_OVERLAPPED);
    return connection->socket != INVALID_SOCKET &&
           AcceptEx(listener, connection->socket, connection->data, 0, ADDRESS_SLOT, ADDRESS_SLOT,
                    &bytes, &connection->overlapped);
}

/* Returns FALSE if no more clients can be taken for now. */
static BOOL try_to_accept(void) {
    struct connection *connection =
        HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, sizeof *connection);
    if (!connection)
        return FALSE;
    connection->socket = INVALID_SOCKET;
    AcquireSRWLockExclusive(&lock);
    connection->previous = &connections;
    connection->next = connections.next;
    connections.next = connections.next->previous = connection;
    BOOL started = !stopping && (start_accept(connection) || WSAGetLastError() == WSA_IO_PENDING);
    ReleaseSRWLockExclusive(&lock);
    if (!started)
        end_connection(connection);
    return started;
}

/* Accepts that could not be started. The main thread tries them again. */
static volatile LONG missing_accepts = WAITING_ACCEPTS;

static void add_accept(void) {
    if (!try_to_accept())
        InterlockedIncrement(&missing_accepts);
}

static BOOL adopt(SOCKET accepted) {
    BOOL on = TRUE;
    return setsockopt(accepted, SOL_SOCKET, SO_UPDATE_ACCEPT_CONTEXT, (char *)&listener,
                      sizeof listener) == 0 &&
           setsockopt(accepted, IPPROTO_TCP, TCP_NODELAY, (char *)&on, sizeof on) == 0 &&
           CreateIoCompletionPort((HANDLE)accepted, port, 0, 0);
}

/* Sends `size` bytes, or receives if there are none. TRUE means that a packet will follow. */
static BOOL transfer(struct connection *connection, DWORD size) {
    WSABUF buffer = {size ? size : sizeof connection->data, connection->data};
    OVERLAPPED *overlapped = &connection->overlapped;
    DWORD flags = 0;
    ZeroMemory(overlapped, sizeof *overlapped);
    connection->state = size ? SENDING : RECEIVING;
    int result = size ? WSASend(connection->socket, &buffer, 1, NULL, 0, overlapped, NULL)
                      : WSARecv(connection->socket, &buffer, 1, NULL, &flags, overlapped, NULL);
    return result == 0 || WSAGetLastError() == WSA_IO_PENDING;
}

static BOOL advance(struct connection *connection, DWORD bytes) {
    switch (connection->state) {
    case ACCEPTING:
        return adopt(connection->socket) && transfer(connection, 0);
    case RECEIVING:
        return bytes > 0 && transfer(connection, bytes);
    default: /* A send completes in full or fails. */
        return transfer(connection, 0);
    }
}

static DWORD WINAPI work(void *unused) {
    UNREFERENCED_PARAMETER(unused);
    for (;;) {
        DWORD bytes;
        ULONG_PTR key;
        OVERLAPPED *overlapped;
        BOOL succeeded = GetQueuedCompletionStatus(port, &bytes, &key, &overlapped, INFINITE);
        if (!overlapped) {
            check(succeeded, "wait on the port");
            return 0;
        }
        struct connection *connection =
            CONTAINING_RECORD(overlapped, struct connection, overlapped);
        if (connection->state == ACCEPTING && succeeded)
            add_accept();
        else if (connection->state == ACCEPTING)
            InterlockedIncrement(&missing_accepts);
        AcquireSRWLockShared(&lock);
        BOOL continues = succeeded && !stopping && advance(connection, bytes);
        ReleaseSRWLockShared(&lock);
        if (!continues)
            end_connection(connection);
    }
}

static BOOL WINAPI on_console_event(DWORD event) {
    UNREFERENCED_PARAMETER(event);
    return SetEvent(stop_requested);
}

/* Returns the port number, which the system chooses if `number` is 0. */
static unsigned listen_on(USHORT number) {
    SOCKADDR_IN address = {.sin_family = AF_INET, .sin_port = htons(number)};
    int size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = WSASocketW(AF_INET, SOCK_STREAM, 0, NULL, 0, WSA_FLAG_OVERLAPPED);
    check(listener != INVALID_SOCKET && bind(listener, (SOCKADDR *)&address, size) == 0 &&
              listen(listener, SOMAXCONN) == 0 &&
              getsockname(listener, (SOCKADDR *)&address, &size) == 0 &&
              CreateIoCompletionPort((HANDLE)listener, port, 0, 0),
          "listen");
    return ntohs(address.sin_port);
}

/* A connection's memory is in use until its packet arrives, so it is the workers that free it. */
static void end_all_connections(void) {
    AcquireSRWLockExclusive(&lock);
    stopping = TRUE;
    closesocket(listener);
    for (struct connection *each = connections.next; each != &connections; each = each->next)
        CancelIoEx((HANDLE)each->socket, NULL);
    BOOL waiting = connections.next != &connections;
    ReleaseSRWLockExclusive(&lock);
    if (waiting)
        WaitForSingleObject(all_closed, INFINITE);
}

int main(int argc, char **argv) {
    char *end = NULL;
    long number = argc == 2 ? strtol(argv[1], &end, 10) : -1;
    if (number < 0 || number > 65535 || end == argv[1] || *end) {
        fprintf(stderr, "iocp_server: give one port, from 0 to 65535\n");
        return 2;
    }
    WSADATA winsock;
    int error = WSAStartup(MAKEWORD(2, 2), &winsock);
    WSASetLastError(error);
    check(error == 0, "start Winsock");
    port = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, 0);
    stop_requested = CreateEvent(NULL, TRUE, FALSE, NULL);
    all_closed = CreateEvent(NULL, TRUE, FALSE, NULL);
    check(port && stop_requested && all_closed, "create the port and events");
    check(SetConsoleCtrlHandler(on_console_event, TRUE), "handle Ctrl+C");
    unsigned bound = listen_on((USHORT)number);

    /* The port runs one worker a processor. The rest stand in for those that block. */
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    DWORD count = 2 * system.dwNumberOfProcessors;
    count = count < MOST_WORKERS ? count : MOST_WORKERS;
    HANDLE workers[MOST_WORKERS];
    for (DWORD i = 0; i < count; i++) {
        workers[i] = CreateThread(NULL, 0, work, NULL, 0, NULL);
        check(workers[i] != NULL, "start a worker");
    }
    printf("listening on 127.0.0.1:%u (iocp, %lu workers)\n", bound, count);
    check(fflush(stdout) == 0 && !ferror(stdout), "write to standard output");
    do {
        for (LONG missing = InterlockedExchange(&missing_accepts, 0); missing > 0; missing--)
            add_accept();
    } while (WaitForSingleObject(stop_requested, RETRY_MS) == WAIT_TIMEOUT);

    end_all_connections();
    for (DWORD i = 0; i < count; i++)
        check(PostQueuedCompletionStatus(port, 0, 0, NULL), "stop a worker");
    WaitForMultipleObjects(count, workers, TRUE, INFINITE);
    for (DWORD i = 0; i < count; i++)
        CloseHandle(workers[i]);
    CloseHandle(port);
    WSACleanup();
    return 0;
}
