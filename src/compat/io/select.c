/* Readiness as Winsock offers it: WSAEventSelect and select. */
#include "compat/io/socket.h"

#include <poll.h>

enum {
    ALL_EVENTS = FD_READ | FD_WRITE | FD_ACCEPT | FD_CONNECT | FD_CLOSE
};

/* An event is recorded once, and again only after the call that rearms it. */
void compat_selection_record(struct socket *socket, int bit, NTSTATUS status) {
    struct selection *selection = socket->selection;
    unsigned event = 1u << bit;
    if (selection->asked & selection->armed & event) {
        selection->happened |= event;
        selection->errors[bit] = compat_to_winsock(status);
        compat_event_set(selection->event, true);
    }
    selection->armed &= ~event;
}

void compat_selection_rearm(struct socket *socket, unsigned events) {
    socket->selection->armed |= events;
}

/* Returns whether it has yet to happen. */
static bool look_for(struct socket *socket, int bit, enum direction direction) {
    if (!(socket->selection->asked & socket->selection->armed & 1u << bit))
        return false;
    if (!list_is_empty(&socket->queues[direction]) || !compat_socket_is_ready(socket, direction))
        return true;
    compat_selection_record(socket, bit, STATUS_SUCCESS);
    return false;
}

/* The end of a stream shows only once the data before it has been received. */
static bool look_at_stream(struct socket *socket) {
    const struct selection *selection = socket->selection;
    if (!(selection->asked & (FD_READ | FD_CLOSE)) || (~selection->armed & (FD_READ | FD_CLOSE)))
        return false;
    NTSTATUS status = STATUS_PENDING;
    int count = list_is_empty(&socket->queues[INPUT]) ? compat_socket_peek(socket, &status) : -1;
    if (status != STATUS_PENDING)
        compat_selection_record(socket, count > 0 ? FD_READ_BIT : FD_CLOSE_BIT, status);
    return status == STATUS_PENDING;
}

void compat_selection_update(struct socket *socket, bool wanted[2]) {
    if (socket->state == SOCKET_LISTENING) {
        wanted[INPUT] = look_for(socket, FD_ACCEPT_BIT, INPUT);
    } else if (socket->datagram || (socket->state == SOCKET_CONNECTED && !socket->accept)) {
        wanted[INPUT] =
            socket->datagram ? look_for(socket, FD_READ_BIT, INPUT) : look_at_stream(socket);
        wanted[OUTPUT] = look_for(socket, FD_WRITE_BIT, OUTPUT);
    }
}

NTSTATUS compat_selection_set(struct socket *socket, struct waitable *event, unsigned events) {
    struct selection *selection = events != 0 ? malloc(sizeof *selection) : NULL;
    if (events != 0 && !selection)
        return STATUS_NO_MEMORY;
    if (socket->selection)
        compat_release(socket->selection->event);
    free(socket->selection);
    socket->selection = selection;
    if (selection) {
        compat_retain(event);
        *selection = (struct selection){.event = event, .asked = events, .armed = ALL_EVENTS};
        socket->nonblocking = true;
        compat_socket_arm(socket);
    }
    return STATUS_SUCCESS;
}

int WSAEventSelect(SOCKET handle, WSAEVENT event_handle, long events) {
    struct waitable *event = compat_handle_get(event_handle, KIND_EVENT);
    struct socket *socket = compat_socket_lock(handle);
    NTSTATUS status = STATUS_INVALID_PARAMETER;
    if (socket && !(events & ~(long)ALL_EVENTS) && (event || events == 0))
        status = compat_selection_set(socket, event, (unsigned)events);
    compat_release(event);
    return compat_socket_leave(socket, status);
}

static NTSTATUS enumerate(struct socket *socket, WSAEVENT event, WSANETWORKEVENTS *events) {
    if (!events)
        return STATUS_ACCESS_VIOLATION;
    compat_socket_advance(socket);
    if (event && !ResetEvent(event))
        return STATUS_INVALID_PARAMETER;
    struct selection *selection = socket->selection;
    *events = (WSANETWORKEVENTS){0};
    if (selection) {
        events->lNetworkEvents = (LONG)selection->happened;
        memcpy(events->iErrorCode, selection->errors, sizeof selection->errors);
        selection->happened = 0;
        memset(selection->errors, 0, sizeof selection->errors);
    }
    return STATUS_SUCCESS;
}

int WSAEnumNetworkEvents(SOCKET handle, WSAEVENT event, LPWSANETWORKEVENTS events) {
    struct socket *socket = compat_socket_lock(handle);
    return compat_socket_leave(socket, socket ? enumerate(socket, event, events) : 0);
}

/* A program may have made its sets larger than the type is here. */
static SOCKET *members(const quern_iocp_fd_set *set) {
    return (SOCKET *)(void *)((char *)set + offsetof(quern_iocp_fd_set, fd_array));
}

int __WSAFDIsSet(SOCKET handle, const quern_iocp_fd_set *set) {
    for (UINT i = 0; i < set->fd_count; i++)
        if (members(set)[i] == handle)
            return TRUE;
    return FALSE;
}

void quern_iocp_set_add(SOCKET handle, quern_iocp_fd_set *set, UINT capacity) {
    if (set->fd_count < capacity && !__WSAFDIsSet(handle, set))
        members(set)[set->fd_count++] = handle;
}

void quern_iocp_set_remove(SOCKET handle, quern_iocp_fd_set *set) {
    UINT kept = 0;
    for (UINT i = 0; i < set->fd_count; i++)
        if (members(set)[i] != handle)
            members(set)[kept++] = members(set)[i];
    set->fd_count = kept;
}

enum {
    FAILING = 2,
    SETS,
    /* A close by another thread does not end a poll, so it is repeated. */
    LONGEST_POLL_MS = 100
};

/* Says what to poll for, or with `revents` that the answer is yes already. */
static bool prepare(SOCKET handle, int set, struct pollfd *question) {
    struct socket *socket = compat_socket_lock(handle);
    if (!socket)
        return false;
    compat_socket_advance(socket);
    *question = (struct pollfd){-1, set == INPUT ? POLLIN : POLLOUT, 0};
    bool usable = socket->datagram || socket->state == SOCKET_CONNECTED ||
                  (socket->state == SOCKET_LISTENING && set == INPUT);
    if (socket->state == SOCKET_CONNECTING)
        *question = (struct pollfd){socket->descriptor, POLLOUT, 0};
    else if (set == FAILING)
        question->revents =
            (short)(socket->state == SOCKET_IDLE && socket->connect_failure != STATUS_SUCCESS);
    else if (usable && compat_socket_is_ready(socket, (enum direction)set))
        question->revents = 1;
    else if (usable)
        question->fd = socket->descriptor;
    compat_channel_unlock(&socket->channel, STATUS_SUCCESS);
    return true;
}

/* Returns how many are ready, or SOCKET_ERROR. */
static int survey(quern_iocp_fd_set *sets[SETS], struct pollfd *question) {
    int ready = 0;
    for (int set = 0; set < SETS; set++) {
        for (UINT i = 0; sets[set] && i < sets[set]->fd_count; i++) {
            if (!prepare(members(sets[set])[i], set, question))
                return compat_winsock_result(compat_socket_absence());
            ready += question++->revents;
        }
    }
    return ready;
}

static void keep_ready(quern_iocp_fd_set *sets[SETS], const struct pollfd *answer) {
    for (int set = 0; set < SETS; set++) {
        UINT kept = 0;
        for (UINT i = 0; sets[set] && i < sets[set]->fd_count; i++)
            if (answer++->revents)
                members(sets[set])[kept++] = members(sets[set])[i];
        if (sets[set])
            sets[set]->fd_count = kept;
    }
}

int quern_iocp_select(int ignored, quern_iocp_fd_set *reading, quern_iocp_fd_set *writing,
                      quern_iocp_fd_set *failing, const struct timeval *timeout) {
    (void)ignored;
    quern_iocp_fd_set *sets[SETS] = {reading, writing, failing};
    size_t count = 0;
    for (int set = 0; set < SETS; set++)
        count += sets[set] ? sets[set]->fd_count : 0;
    if (count == 0 || (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0)))
        return compat_winsock_result(STATUS_INVALID_PARAMETER);
    struct pollfd *questions = calloc(count, sizeof *questions);
    if (!questions)
        return compat_winsock_result(STATUS_NO_MEMORY);
    uint64_t deadline_ns = QUERN_FOREVER, left_ns;
    if (timeout)
        deadline_ns = quern_now() + (uint64_t)min(timeout->tv_sec, INT_MAX) * QUERN_SECOND +
                      (uint64_t)min(timeout->tv_usec, INT_MAX) * QUERN_MICROSECOND;
    int ready;
    while ((ready = survey(sets, questions)) == 0 && (left_ns = compat_time_left(deadline_ns))) {
        quern_port_block_begin();
        poll(questions, (nfds_t)count, (int)min(left_ns / QUERN_MILLISECOND + 1, LONGEST_POLL_MS));
        quern_port_block_end();
    }
    if (ready >= 0)
        keep_ready(sets, questions);
    free(questions);
    return ready;
}
