/* Without this, macOS refuses descriptors from FD_SETSIZE up. */
#define _DARWIN_UNLIMITED_SELECT                                                                   \
    1 // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#include "posix/selector.h"

#include "base/status.h"

#include <errno.h>
#include <string.h>
#include <sys/select.h>
#include <unistd.h>

enum {
    EVENTS_PER_ROUND = 64
};

/* A set is an array of fd_sets, since one holds only the descriptors below FD_SETSIZE. */
static size_t set_length(int highest) {
    return (size_t)highest / FD_SETSIZE + 1;
}

static void set_add(fd_set *set, int descriptor) {
    FD_SET(descriptor % FD_SETSIZE, &set[descriptor / FD_SETSIZE]);
}

static bool set_has(fd_set *set, int descriptor) {
    return FD_ISSET(descriptor % FD_SETSIZE, &set[descriptor / FD_SETSIZE]);
}

bool selector_finds_ready(const struct endpoint *endpoint, enum direction direction) {
    int descriptor = (int)endpoint->native;
    fd_set set[set_length(descriptor)];
    memset(set, 0, sizeof set);
    set_add(set, descriptor);
    bool in = direction == DIRECTION_IN;
    return select(descriptor + 1, in ? set : NULL, in ? NULL : set, NULL, &(struct timeval){0}) > 0;
}

static int descriptor_of(const struct selection *selection) {
    return (int)selection->endpoint->native;
}

static bool is_selecting(const struct selector *selector) {
    return selector->round % 2 == 1;
}

/* Makes the thread look at the list again. If the pipe is full, it is about to anyway. */
static void interrupt(struct selector *selector) {
    while (is_selecting(selector) && write(selector->wake_pipe[1], "", 1) < 0 && errno == EINTR) {
    }
}

/* Selects once, and returns how many events it has stored. The mutex is held, except in select().
 */
static size_t select_events(struct selector *selector, struct event events[EVENTS_PER_ROUND]) {
    struct link *list = &selector->selections;
    int wake = selector->wake_pipe[0], highest = wake;
    FOR_EACH_IN_LIST(struct selection, selection, list, link)
        highest = LARGER(highest, descriptor_of(selection));
    fd_set readable[set_length(highest)], writable[set_length(highest)];
    memset(readable, 0, sizeof readable);
    memset(writable, 0, sizeof writable);
    set_add(readable, wake);
    FOR_EACH_IN_LIST(struct selection, selection, list, link) {
        if (selection->directions & EVENT_READABLE)
            set_add(readable, descriptor_of(selection));
        if (selection->directions & EVENT_WRITABLE)
            set_add(writable, descriptor_of(selection));
    }

    selector->round++;
    uv_mutex_unlock(&selector->mutex);
    /* A failure leaves the sets as they were, so every waiting request makes its call again, and
     * the one whose descriptor is at fault gets the error. */
    (void)select(highest + 1, readable, writable, NULL, NULL);
    char wake_ups[64];
    while (set_has(readable, wake) && read(wake, wake_ups, sizeof wake_ups) == sizeof wake_ups) {
    }
    uv_mutex_lock(&selector->mutex);
    selector->round++;
    uv_cond_broadcast(&selector->returned);

    size_t count = 0;
    FOR_EACH_IN_LIST(struct selection, selection, list, link) {
        int descriptor = descriptor_of(selection);
        if (descriptor > highest)
            continue; /* It was added during the call. */
        unsigned ready = (set_has(readable, descriptor) ? EVENT_READABLE : 0) |
                         (set_has(writable, descriptor) ? EVENT_WRITABLE : 0);
        ready &= selection->directions;
        if (ready == 0)
            continue;
        events[count++] = (struct event){.flags = ready, .name.endpoint = selection->endpoint};
        selection->directions &= ~ready;
        if (selection->directions == 0)
            link_remove(&selection->link);
        if (count == EVENTS_PER_ROUND)
            break;
    }
    return count;
}

static void run(void *argument) {
    struct selector *selector = argument;
    uv_mutex_lock(&selector->mutex);
    while (!selector->stopping) {
        struct event events[EVENTS_PER_ROUND];
        size_t count = select_events(selector, events);
        uv_mutex_unlock(&selector->mutex);
        for (size_t i = 0; i < count; i++)
            io_dispatch(&events[i]);
        uv_mutex_lock(&selector->mutex);
    }
    uv_mutex_unlock(&selector->mutex);
}

static void close_wake_pipe(struct selector *selector) {
    close(selector->wake_pipe[0]);
    close(selector->wake_pipe[1]);
}

static int start(struct selector *selector) {
    int error = uv_pipe(selector->wake_pipe, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE);
    if (error < 0)
        return status_from_uv(error);
    /* The sets are on the thread's stack, so it has the OS's size and not the program's. */
    int status = thread_start(&selector->thread, 0, run, selector);
    if (status < 0)
        close_wake_pipe(selector);
    selector->started = status == 0;
    return status;
}

int selector_init(struct selector *selector) {
    *selector = (struct selector){.started = false};
    list_init(&selector->selections);
    return waitable_init(&selector->mutex, &selector->returned);
}

void selector_destroy(struct selector *selector) {
    uv_mutex_lock(&selector->mutex);
    assert(list_is_empty(&selector->selections));
    selector->stopping = true;
    interrupt(selector);
    uv_mutex_unlock(&selector->mutex);
    if (selector->started) {
        uv_thread_join(&selector->thread);
        close_wake_pipe(selector);
    }
    waitable_destroy(&selector->mutex, &selector->returned);
}

int selector_add(struct selector *selector, struct selection *selection, unsigned directions) {
    uv_mutex_lock(&selector->mutex);
    int status = selector->started ? 0 : start(selector);
    if (status == 0 && (directions & ~selection->directions)) {
        if (selection->directions == 0)
            list_append(&selector->selections, &selection->link);
        selection->directions |= directions;
        interrupt(selector);
    }
    uv_mutex_unlock(&selector->mutex);
    return status;
}

void selector_remove(struct selector *selector, struct selection *selection) {
    uv_mutex_lock(&selector->mutex);
    if (selection->directions != 0) {
        selection->directions = 0;
        link_remove(&selection->link);
        /* A select() in progress would keep the file open after its descriptor was closed. */
        interrupt(selector);
        uint64_t round = selector->round;
        while (is_selecting(selector) && selector->round == round)
            uv_cond_wait(&selector->returned, &selector->mutex);
    }
    uv_mutex_unlock(&selector->mutex);
}
