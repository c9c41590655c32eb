/* Readiness as Winsock offers it: WSAEventSelect and select. */
#include "compat/io/socket.h"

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

/* Returns whether to wait for readiness. */
static bool look_for(struct socket *socket, int bit, enum direction direction) {
    if (!(socket->selection->asked & socket->selection->armed & 1u << bit))
        return false;
    if (socket->pending[direction] != 0)
        return false; /* The end of that request leads here again. */
    if (!compat_socket_is_ready(socket, direction))
        return true;
    compat_selection_record(socket, bit, STATUS_SUCCESS);
    return false;
}

/* The end of a stream shows only once the data before it has been received. */
static bool look_at_stream(struct socket *socket) {
    const struct selection *selection = socket->selection;
    if (!(selection->asked & (FD_READ | FD_CLOSE)) || (~selection->armed & (FD_READ | FD_CLOSE)) ||
        socket->pending[INPUT] != 0)
        return false;
    NTSTATUS status;
    int count = compat_socket_peek(socket, &status);
    if (status != STATUS_PENDING)
        compat_selection_record(socket, count > 0 ? FD_READ_BIT : FD_CLOSE_BIT, status);
    return status == STATUS_PENDING;
}

static void update(struct socket *socket) {
    bool wanted[2] = {false, false};
    if (socket->state == SOCKET_LISTENING) {
        wanted[INPUT] = look_for(socket, FD_ACCEPT_BIT, INPUT);
    } else if (socket->datagram || (socket->state == SOCKET_CONNECTED && !socket->accept)) {
        wanted[INPUT] =
            socket->datagram ? look_for(socket, FD_READ_BIT, INPUT) : look_at_stream(socket);
        wanted[OUTPUT] = look_for(socket, FD_WRITE_BIT, OUTPUT);
    }
    for (enum direction direction = INPUT; direction <= OUTPUT; direction++)
        if (wanted[direction])
            compat_watch_arm(socket, direction);
}

/* One socket in one set of a select. */
struct question {
    struct link in_socket;
    SOCKET handle;
    struct socket *socket; /* Held. */
    struct sleeper *sleeper;
    int set;
    bool ready;
};

void compat_socket_changed(struct socket *socket) {
    for (struct link *link = socket->selects.next; link != &socket->selects; link = link->next)
        compat_sleeper_wake(CONTAINING_RECORD(link, struct question, in_socket)->sleeper);
    if (socket->selection)
        update(socket);
}

NTSTATUS compat_selection_set(struct socket *socket, struct waitable *event, unsigned events) {
    NTSTATUS status = events != 0 ? compat_watch_create(socket) : STATUS_SUCCESS;
    if (status != STATUS_SUCCESS)
        return status;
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
        update(socket);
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
    compat_socket_changed(socket);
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
    SETS
};

/* Whether the system's readiness answers the question. A close or a connect is told otherwise. */
static bool is_pollable(const struct socket *socket, int set) {
    return set != FAILING && (socket->datagram || socket->state == SOCKET_CONNECTED ||
                              (socket->state == SOCKET_LISTENING && set == INPUT));
}

/* With `sleeper`, has that woken when the answer may have changed. */
static NTSTATUS ask(struct question *question, struct sleeper *sleeper) {
    struct socket *socket = question->socket;
    enum direction direction = (enum direction)question->set;
    NTSTATUS status = STATUS_SUCCESS;
    pthread_mutex_lock(&socket->channel.lock);
    bool pollable = !socket->channel.closed && is_pollable(socket, question->set);
    question->ready = pollable ? compat_socket_is_ready(socket, direction)
                               : socket->channel.closed ||
                                     (question->set == FAILING && socket->state == SOCKET_IDLE &&
                                      socket->connect_failure != STATUS_SUCCESS);
    if (sleeper && !question->sleeper) {
        question->sleeper = sleeper;
        list_append(&socket->selects, &question->in_socket);
    }
    if (sleeper && pollable && !question->ready)
        status = compat_watch_arm(socket, direction);
    pthread_mutex_unlock(&socket->channel.lock);
    return status;
}

/* Returns how many are ready, or SOCKET_ERROR. The first round only looks, which is cheaper. */
static int await_answers(struct question *questions, size_t count, uint64_t deadline_ns) {
    struct sleeper sleeper = {compat_thread(), false};
    NTSTATUS status = sleeper.thread ? STATUS_SUCCESS : STATUS_NO_MEMORY;
    int ready = 0;
    for (bool first = true; status == STATUS_SUCCESS; first = false) {
        for (size_t i = 0; i < count && status == STATUS_SUCCESS; i++) {
            status = ask(&questions[i], first ? NULL : &sleeper);
            ready += questions[i].ready;
        }
        if (ready != 0 || status != STATUS_SUCCESS || compat_time_left(deadline_ns) == 0)
            break;
        if (!first)
            compat_sleeper_sleep(&sleeper, deadline_ns);
    }
    for (struct question *question = questions; question < questions + count; question++) {
        if (!question->sleeper)
            continue;
        pthread_mutex_lock(&question->socket->channel.lock);
        link_remove(&question->in_socket);
        pthread_mutex_unlock(&question->socket->channel.lock);
    }
    return status == STATUS_SUCCESS ? ready : compat_winsock_result(status);
}

static bool pose(struct question *question, SOCKET handle, int set) {
    *question =
        (struct question){.handle = handle, .socket = compat_socket_lock(handle), .set = set};
    if (question->socket)
        pthread_mutex_unlock(&question->socket->channel.lock);
    return question->socket || compat_winsock_result(compat_socket_absence()) == 0;
}

int compat_socket_await_input(SOCKET handle, DWORD timeout_ms) {
    struct question question;
    int ready =
        pose(&question, handle, INPUT)
            ? await_answers(&question, 1, compat_deadline(timeout_ms ? timeout_ms : INFINITE))
            : SOCKET_ERROR;
    compat_release(question.socket);
    return ready == 0 ? compat_winsock_result(STATUS_IO_TIMEOUT) : min(ready, 0);
}

/* Returns how many the sets then hold. One set may have been given twice, and may name a socket
 * twice. */
static int keep_ready(quern_iocp_fd_set *sets[SETS], const struct question *answers, size_t count) {
    for (int set = 0; set < SETS; set++)
        if (sets[set])
            sets[set]->fd_count = 0;
    int kept = 0;
    for (const struct question *answer = answers; answer < answers + count; answer++) {
        quern_iocp_fd_set *set = sets[answer->set];
        if (answer->ready && !__WSAFDIsSet(answer->handle, set)) {
            members(set)[set->fd_count++] = answer->handle;
            kept++;
        }
    }
    return kept;
}

int quern_iocp_select(int ignored, quern_iocp_fd_set *reading, quern_iocp_fd_set *writing,
                      quern_iocp_fd_set *failing, const struct timeval *timeout) {
    (void)ignored;
    quern_iocp_fd_set *sets[SETS] = {reading, writing, failing};
    size_t count = 0, posed = 0;
    for (int set = 0; set < SETS; set++)
        count += sets[set] ? sets[set]->fd_count : 0;
    if (count == 0 || (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0)))
        return compat_winsock_result(STATUS_INVALID_PARAMETER);
    struct question *questions = calloc(count, sizeof *questions);
    if (!questions)
        return compat_winsock_result(STATUS_NO_MEMORY);
    uint64_t deadline_ns = QUERN_FOREVER;
    if (timeout)
        deadline_ns = quern_now() + (uint64_t)min(timeout->tv_sec, INT_MAX) * QUERN_SECOND +
                      (uint64_t)min(timeout->tv_usec, INT_MAX) * QUERN_MICROSECOND;
    bool valid = true;
    for (int set = 0; set < SETS; set++)
        for (UINT i = 0; valid && sets[set] && i < sets[set]->fd_count; i++)
            valid = pose(&questions[posed++], members(sets[set])[i], set);
    int ready = valid ? await_answers(questions, count, deadline_ns) : SOCKET_ERROR;
    if (ready >= 0)
        ready = keep_ready(sets, questions, count);
    for (size_t i = 0; i < posed; i++)
        compat_release(questions[i].socket);
    free(questions);
    return ready;
}
