/* Passing sockets over named pipes, and the peer's credentials.
 *
 * A passed socket is a record in the pipe, from which the peer makes its copy.
 *
 * Both copies are one object of the kernel, which stays with the sender's completion port. So the
 * receiver makes no overlapped call on it, and uses non-blocking calls behind a watch. Files and
 * pipes have no such calls, and are not passed. */
#include "sockets/socket.h"
#include "win32/calls.h"
#include "win32/socket.h"
#include "win32/status.h"
#include "win32/waited.h"
#include "win32/watch.h"

#include <quern/passing.h>

static const char record_mark[8] = "\0socket";

struct socket_record {
    char mark[sizeof record_mark];
    WSAPROTOCOL_INFOW socket;
};

static int find_peer(const struct endpoint *endpoint, ULONG *process) {
    HANDLE pipe = native_handle(endpoint);
    DWORD flags;
    if (!(endpoint->traits & TRAIT_PIPE) || !GetNamedPipeInfo(pipe, &flags, NULL, NULL, NULL))
        return QUERN_ENOTSUP;
    return checked(flags & PIPE_SERVER_END ? GetNamedPipeClientProcessId(pipe, process)
                                           : GetNamedPipeServerProcessId(pipe, process));
}

static int describe(const struct request *request, struct socket_record *record) {
    const struct endpoint *source = request->source;
    ULONG process = 0;
    if (source->kind == ENDPOINT_FILE || (source->traits & TRAIT_PIPE))
        return QUERN_ENOTSUP;
    int status = find_peer(request->name.endpoint, &process);
    memcpy(record->mark, record_mark, sizeof record_mark);
    return status < 0
               ? status
               : socket_checked(WSADuplicateSocketW(socket_of(source), process, &record->socket));
}

void passing_send(struct request *request) {
    struct socket_record record = {0};
    struct outcome *outcome = &request->outcome;
    outcome->status = describe(request, &record);
    if (outcome->status < 0)
        return;
    if (request->source->kind == ENDPOINT_LISTENER)
        connection_share_listener(request->source);
    descriptor_transfer_cancellably(request, (quern_slice){&record, sizeof record});
    if (outcome->bytes != 0 && outcome->bytes != sizeof record)
        outcome->status = QUERN_ECONNABORTED; /* Nothing may follow half a record. */
    outcome->bytes = outcome->bytes == sizeof record;
}

/* Returns false if there is nothing to receive. A record is written by one call, so it is whole. */
static bool receive_now(struct request *request) {
    HANDLE pipe = native_handle(request->name.endpoint);
    struct outcome *outcome = &request->outcome;
    struct socket_record record;
    OVERLAPPED call;
    DWORD bytes = 0;
    outcome->accepted = NO_NATIVE;
    DWORD error =
        PeekNamedPipe(pipe, &record, sizeof record, &bytes, NULL, NULL) ? 0 : GetLastError();
    if (error == 0 && bytes == 0)
        return false;
    if (error == 0 &&
        (bytes != sizeof record || memcmp(record.mark, record_mark, sizeof record_mark) != 0)) {
        outcome->status = QUERN_EBUSY;
        return true;
    }
    if (error == 0)
        error = waited_transfer(&call, pipe, DIRECTION_IN, (quern_slice){&record, sizeof record}, 0,
                                &bytes);
    outcome->status = transfer_status(error, DIRECTION_IN);
    if (error != 0)
        return true;
    SOCKET socket = WSASocketW(FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO,
                               &record.socket, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    if (socket == INVALID_SOCKET)
        outcome->status = last_status();
    else
        outcome->accepted = (quern_native)socket;
    return true;
}

void passing_receive(struct iocp *iocp, struct request *request) {
    while (!receive_now(request) && !watch_start(iocp, request)) {
    }
}

int passing_adopt(struct backend *backend, struct endpoint *endpoint) {
    (void)backend;
    int status = winsock_adopt(endpoint);
    if (status < 0)
        closesocket(socket_of(endpoint));
    endpoint->traits |= TRAIT_RECEIVED;
    return status;
}

union token_user {
    TOKEN_USER user;
    char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
};

static bool read_user(HANDLE process, union token_user *user) {
    HANDLE token;
    DWORD size;
    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return false;
    bool is_read = GetTokenInformation(token, TokenUser, user, sizeof *user, &size);
    CloseHandle(token);
    return is_read;
}

/* A process that has gone, or that may not be looked at, is not taken for the same user. */
int passing_credentials(const struct endpoint *endpoint, quern_credentials *credentials) {
    ULONG number = 0;
    int status = find_peer(endpoint, &number);
    if (status < 0)
        return status;
    union token_user ours, theirs;
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, number);
    credentials->process = number;
    credentials->is_same_user = process && read_user(process, &theirs) &&
                                read_user(GetCurrentProcess(), &ours) &&
                                EqualSid(ours.user.User.Sid, theirs.user.User.Sid);
    if (process)
        CloseHandle(process);
    return 0;
}
