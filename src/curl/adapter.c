/* The libcurl adapter.
 *
 * Everything happens on the strand: adding and cancelling transfers, the polls, the timer and the
 * end. libcurl's callbacks only set polls and the timer, which never call back on the same stack.
 * So libcurl is never entered twice, and the adapter outlives every call of it.
 *
 * Removing a transfer joins its resolver thread, which would block the strand. So a transfer that
 * is cancelled during a lookup stays until that thread's wake-up descriptor is ready, or libcurl
 * lets it go, or shutdown cancels. CURLOPT_QUICK_EXIT would detach the thread, but before 8.14 that
 * can use freed memory. */
#include "base/list.h"
#include "curl/socket_copy.h"

#include <quern.h>

struct quern_curl {
    quern_executor *strand;
    const quern_allocator *allocator;
    CURLM *multi;
    quern_timer *timer;
    bool has_resolver_threads;
    /* The transfer that began a lookup last, or NULL; and its CURLINFO_NAMELOOKUP_TIME_T then,
     * which grows when the lookup ends. */
    struct transfer *announced;
    curl_off_t announced_time_us;
    struct link transfers;
    struct link sockets;
    struct link unwatched; /* Sockets that libcurl waits for in vain, until collect(). */
    struct link due;       /* Cancelled transfers whose lookups have ended, until collect(). */
    quern_task destroy;
    quern_cleanup cleanup;
};

struct transfer {
    quern_task start;
    struct link link;
    quern_curl *curl;
    quern_op *op;
    CURL *easy;
    char *own_private;             /* The program's CURLOPT_PRIVATE. */
    struct watched_socket *lookup; /* The wake-up descriptor of a lookup that is under way. */
    int cancel_status;             /* Not 0 if a cancel waits for that. */
    quern_op *wait;                /* Stands for that wait, so that shutdown can end it; or NULL. */
};

struct watched_socket {
    struct link link;
    quern_curl *curl;
    curl_socket_t socket;
    quern_native copy; /* While it has a poll. */
    quern_poll *poll;
    unsigned events;
    CURL *blamed;                /* The handle that asked for it, or NULL. Only for comparing. */
    struct transfer *looking_up; /* The one whose `lookup` this is, or NULL. */
};

static void *allocate(const quern_curl *curl, size_t size) {
    return curl->allocator->allocate(curl->allocator->context, size);
}

static void release(const quern_curl *curl, void *block) {
    curl->allocator->release(curl->allocator->context, block);
}

static int status_of(CURLcode code) {
    switch (code) {
    case CURLE_OK:
        return 0;
    case CURLE_URL_MALFORMAT:
    case CURLE_BAD_FUNCTION_ARGUMENT:
        return QUERN_EINVAL;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_NOT_BUILT_IN:
        return QUERN_ENOTSUP;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        return QUERN_ENONAME;
    case CURLE_COULDNT_CONNECT:
        return QUERN_ECONNREFUSED;
    case CURLE_OPERATION_TIMEDOUT:
        return QUERN_ETIMEDOUT;
    case CURLE_OUT_OF_MEMORY:
        return QUERN_ENOMEM;
    case CURLE_ABORTED_BY_CALLBACK:
        return QUERN_ECANCELED;
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
        return QUERN_EEOF;
    case CURLE_SSL_CONNECT_ERROR:
        return QUERN_ETLS;
    case CURLE_PEER_FAILED_VERIFICATION:
        return QUERN_ECERT;
    default:
        return QUERN_EIO;
    }
}

static void complete(struct transfer *transfer, int status) {
    quern_op *op = transfer->op;
    if (transfer->wait)
        quern_op_complete(transfer->wait, 0);
    release(transfer->curl, transfer);
    quern_op_complete(op, status);
}

static curl_off_t lookup_time_us(const struct transfer *transfer) {
    curl_off_t time_us = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_NAMELOOKUP_TIME_T, &time_us);
    return time_us;
}

static int on_lookup_started(void *resolver, void *reserved, void *context) {
    (void)resolver, (void)reserved;
    struct transfer *transfer = context;
    transfer->curl->announced = transfer;
    transfer->curl->announced_time_us = lookup_time_us(transfer);
    return 0;
}

/* libcurl also announces lookups that need no thread, and those for SOCKS and FTP leave the time
 * as it is. What it then asks to watch is a connection. */
static void note_if_lookup(struct watched_socket *watched, const CURL *easy) {
    struct transfer *transfer = watched->curl->announced;
    if (transfer && transfer->easy == easy && !transfer->lookup &&
        watched->curl->announced_time_us == lookup_time_us(transfer) &&
        socket_is_wake_up(watched->socket)) {
        transfer->lookup = watched;
        watched->looking_up = transfer;
    }
}

static void end_lookup(struct watched_socket *watched) {
    struct transfer *transfer = watched ? watched->looking_up : NULL;
    if (!transfer)
        return;
    watched->looking_up = NULL;
    transfer->lookup = NULL;
    if (transfer->cancel_status < 0) {
        link_remove(&transfer->link);
        list_append(&transfer->curl->due, &transfer->link);
    }
}

/* Ends a transfer that libcurl has. */
static void finish(struct transfer *transfer, int status) {
    end_lookup(transfer->lookup);
    curl_multi_remove_handle(transfer->curl->multi, transfer->easy);
    curl_easy_setopt(transfer->easy, CURLOPT_PRIVATE, transfer->own_private);
    if (transfer->curl->has_resolver_threads)
        curl_easy_setopt(transfer->easy, CURLOPT_RESOLVER_START_FUNCTION,
                         (curl_resolver_start_callback)NULL);
    if (transfer->curl->announced == transfer)
        transfer->curl->announced = NULL;
    link_remove(&transfer->link);
    complete(transfer, status);
}

/* Ends the transfer of `easy`, or with NULL all of them. */
static void fail_transfers(quern_curl *curl, const CURL *easy, int status) {
    for (struct link *link = curl->transfers.next, *next; link != &curl->transfers; link = next) {
        struct transfer *transfer = QUERN_CONTAINER_OF(link, struct transfer, link);
        next = link->next;
        if (!easy || transfer->easy == easy)
            finish(transfer, status);
    }
}

static void stop_watching(struct watched_socket *watched) {
    if (watched->poll) {
        quern_poll_destroy(watched->poll);
        socket_copy_close(watched->copy);
    }
    watched->poll = NULL;
}

static void forget(struct watched_socket *watched) {
    end_lookup(watched);
    stop_watching(watched);
    link_remove(&watched->link);
    release(watched->curl, watched);
}

static void relist(struct watched_socket *watched, int status, CURL *blamed) {
    watched->blamed = blamed;
    link_remove(&watched->link);
    list_append(status < 0 ? &watched->curl->unwatched : &watched->curl->sockets, &watched->link);
}

static struct watched_socket *first_socket(const struct link *list) {
    return list_is_empty(list) ? NULL : QUERN_CONTAINER_OF(list->next, struct watched_socket, link);
}

static void on_ready(quern_poll *poll, int events, void *context);

static int watch(struct watched_socket *watched) {
    if (!watched->poll) {
        int status = socket_copy_open(watched->socket, &watched->copy);
        if (status < 0)
            return status;
        status = quern_poll_create(watched->curl->strand, on_ready, watched, &watched->poll);
        if (status < 0) {
            socket_copy_close(watched->copy);
            return status;
        }
    }
    return quern_poll_start(watched->poll, watched->copy, watched->events);
}

/* A socket that cannot be watched fails the transfer that asked for it, and libcurl then lets it
 * go. If it does not, others use it too, and libcurl does not say which. */
static void fail_unwatched(quern_curl *curl) {
    for (struct watched_socket *watched; (watched = first_socket(&curl->unwatched));) {
        CURL *blamed = watched->blamed;
        int status = watch(watched);
        relist(watched, blamed ? status : 0, NULL);
        if (status < 0)
            fail_transfers(curl, blamed, status);
    }
}

/* After each call of libcurl. */
static void collect(quern_curl *curl) {
    int left;
    for (const CURLMsg *message; (message = curl_multi_info_read(curl->multi, &left));) {
        if (message->msg != CURLMSG_DONE)
            continue;
        char *pointer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &pointer);
        struct transfer *transfer = (void *)pointer;
        CURLcode code = message->data.result;
        bool is_cancelled = transfer->cancel_status < 0 && code != CURLE_OK;
        transfer->op->flags = is_cancelled ? 0 : (uint32_t)code;
        finish(transfer, is_cancelled ? transfer->cancel_status : status_of(code));
    }
    for (struct transfer *transfer; (transfer = FIRST_IN_LIST(struct transfer, &curl->due, link));)
        finish(transfer, transfer->cancel_status);
    fail_unwatched(curl);
}

static void act(quern_curl *curl, curl_socket_t socket, int events) {
    int running;
    CURLMcode code = curl_multi_socket_action(curl->multi, socket, events, &running);
    collect(curl);
    /* The second is on_socket's, whose only failure is of memory. */
    if (code == CURLM_OUT_OF_MEMORY || code == CURLM_ABORTED_BY_CALLBACK)
        fail_transfers(curl, NULL, QUERN_ENOMEM);
    else if (code != CURLM_OK)
        fail_transfers(curl, NULL, QUERN_EIO);
}

static void cancel(struct transfer *transfer) {
    quern_curl *curl = transfer->curl;
    finish(transfer, transfer->cancel_status);
    collect(curl);
}

static void on_ready(quern_poll *poll, int events, void *context) {
    (void)poll;
    struct watched_socket *watched = context;
    struct transfer *transfer = watched->looking_up;
    if (events < 0)
        fail_transfers(watched->curl, NULL, events);
    else if (transfer && transfer->cancel_status < 0)
        cancel(transfer);
    else
        act(watched->curl, watched->socket,
            (events & QUERN_READABLE ? CURL_CSELECT_IN : 0) |
                (events & QUERN_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(quern_timer *timer, void *curl) {
    (void)timer;
    act(curl, CURL_SOCKET_TIMEOUT, 0);
}

static int on_socket(CURL *easy, curl_socket_t socket, int what, void *context, void *assigned) {
    quern_curl *curl = context;
    struct watched_socket *watched = assigned;
    if (what == CURL_POLL_REMOVE) {
        if (watched)
            forget(watched);
        return 0;
    }
    if (!watched) {
        if (!(watched = allocate(curl, sizeof *watched)))
            return -1;
        *watched = (struct watched_socket){.curl = curl, .socket = socket};
        list_append(&curl->sockets, &watched->link);
        curl_multi_assign(curl->multi, socket, watched);
        note_if_lookup(watched, easy);
    }
    watched->events =
        (what & CURL_POLL_IN ? QUERN_READABLE : 0) | (what & CURL_POLL_OUT ? QUERN_WRITABLE : 0);
    relist(watched, watch(watched), easy);
    return 0;
}

/* libcurl also asks for a timeout of 0 when the program resumes a transfer, so collect() follows
 * that call too. */
static int on_timeout_changed(CURLM *multi, long timeout_ms, void *context) {
    (void)multi;
    const quern_curl *curl = context;
    if (timeout_ms < 0)
        quern_timer_stop(curl->timer);
    else
        quern_timer_start(curl->timer, (uint64_t)timeout_ms * QUERN_MILLISECOND, 0);
    return 0;
}

static void free_wait(quern_op *wait) {
    const quern_allocator *allocator = wait->context;
    allocator->release(allocator->context, wait);
}

static void stop_waiting(quern_op *wait, int status, void *transfer) {
    (void)wait, (void)status;
    cancel(transfer);
}

/* Shutdown stops the polls and the timer, after which nothing would tell of the lookup's end.
 * Returns false if it has done so already, or if memory has run out. */
static bool wait_for_lookup(struct transfer *transfer) {
    quern_curl *curl = transfer->curl;
    quern_op *wait = allocate(curl, sizeof *wait);
    if (!wait)
        return false;
    *wait = (quern_op){.context = (void *)curl->allocator};
    int status;
    if (!quern_op_begin(wait, curl->strand, "curl_lookup", free_wait, &status))
        return false;
    transfer->wait = wait;
    quern_op_on_cancel(wait, curl->strand, stop_waiting, transfer);
    return true;
}

static void on_cancel(quern_op *op, int status, void *context) {
    (void)op;
    struct transfer *transfer = context;
    transfer->cancel_status = status;
    if (!transfer->lookup || !wait_for_lookup(transfer))
        cancel(transfer);
}

static void start(quern_task *task) {
    struct transfer *transfer = QUERN_CONTAINER_OF(task, struct transfer, start);
    quern_curl *curl = transfer->curl;
    int status = quern_op_cancelled(transfer->op);
    CURLMcode code = status < 0 ? CURLM_OK : curl_multi_add_handle(curl->multi, transfer->easy);
    if (code != CURLM_OK)
        status = code == CURLM_ADDED_ALREADY     ? QUERN_EBUSY
                 : code == CURLM_BAD_EASY_HANDLE ? QUERN_EINVAL
                                                 : QUERN_ENOMEM;
    if (status < 0) {
        complete(transfer, status);
        return;
    }
    curl_easy_getinfo(transfer->easy, CURLINFO_PRIVATE, &transfer->own_private);
    curl_easy_setopt(transfer->easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(transfer->easy, CURLOPT_NOSIGNAL, 1L);
    if (curl->has_resolver_threads) {
        curl_easy_setopt(transfer->easy, CURLOPT_RESOLVER_START_FUNCTION, on_lookup_started);
        curl_easy_setopt(transfer->easy, CURLOPT_RESOLVER_START_DATA, transfer);
    }
    list_append(&curl->transfers, &transfer->link);
    quern_op_on_cancel(transfer->op, curl->strand, on_cancel, transfer);
}

int quern_curl_perform(quern_op *op, quern_curl *curl, CURL *easy, quern_executor *executor,
                       quern_op_fn *done) {
    int status = QUERN_EINVAL;
    if (!curl || !easy || !quern_op_begin(op, executor, "curl", done, &status))
        return status;
    struct transfer *transfer = allocate(curl, sizeof *transfer);
    if (!transfer) {
        quern_op_complete(op, QUERN_ENOMEM);
        return 0;
    }
    *transfer = (struct transfer){.curl = curl, .op = op, .easy = easy};
    quern_post(&transfer->start, curl->strand, start);
    return 0;
}

/* libcurl may call back while it closes its connections, when nobody is left to watch them. */
static void close_multi(quern_curl *curl) {
    if (!curl->multi)
        return;
    curl_multi_setopt(curl->multi, CURLMOPT_SOCKETFUNCTION, (curl_socket_callback)NULL);
    curl_multi_setopt(curl->multi, CURLMOPT_TIMERFUNCTION, (curl_multi_timer_callback)NULL);
    curl_multi_cleanup(curl->multi);
    curl->multi = NULL;
}

/* Sockets are left only in an adapter that was never destroyed. The runtime has freed their polls.
 */
static void free_adapter(quern_cleanup *cleanup) {
    quern_curl *curl = QUERN_CONTAINER_OF(cleanup, quern_curl, cleanup);
    for (struct watched_socket *watched;
         (watched = first_socket(&curl->sockets)) || (watched = first_socket(&curl->unwatched));) {
        if (watched->poll)
            socket_copy_close(watched->copy);
        watched->poll = NULL;
        forget(watched);
    }
    close_multi(curl);
    release(curl, curl);
}

static void destroy(quern_task *task) {
    quern_curl *curl = QUERN_CONTAINER_OF(task, quern_curl, destroy);
    fail_transfers(curl, NULL, QUERN_ECLOSED);
    for (struct watched_socket *watched;
         (watched = first_socket(&curl->sockets)) || (watched = first_socket(&curl->unwatched));)
        forget(watched);
    close_multi(curl);
    quern_timer_destroy(curl->timer);
    quern_executor_release(curl->strand);
    quern_cleanup_run(&curl->cleanup);
}

static int set_up(quern_curl *curl, quern_executor *executor) {
    int status = quern_strand_create(executor, &curl->strand);
    if (status == QUERN_EINVAL) /* It is one already. */
        curl->strand = quern_executor_retain(executor);
    else if (status < 0)
        return status;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return QUERN_EIO;
    const curl_version_info_data *version = curl_version_info(CURLVERSION_NOW);
    curl->has_resolver_threads = (version->features & CURL_VERSION_ASYNCHDNS) && !version->ares;
    if (!(curl->multi = curl_multi_init()))
        return QUERN_ENOMEM;
    status = quern_timer_create(curl->strand, on_timer, curl, &curl->timer);
    if (status < 0)
        return status;
    curl_multi_setopt(curl->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(curl->multi, CURLMOPT_SOCKETDATA, curl);
    curl_multi_setopt(curl->multi, CURLMOPT_TIMERFUNCTION, on_timeout_changed);
    curl_multi_setopt(curl->multi, CURLMOPT_TIMERDATA, curl);
    return 0;
}

int quern_curl_create(quern_executor *executor, quern_curl **curl) {
    if (!executor || !curl)
        return QUERN_EINVAL;
    quern_runtime *runtime = quern_executor_runtime(executor);
    const quern_allocator *allocator = quern_runtime_allocator(runtime);
    quern_curl *created = allocator->allocate(allocator->context, sizeof *created);
    if (!created)
        return QUERN_ENOMEM;
    *created = (quern_curl){.allocator = allocator};
    list_init(&created->transfers);
    list_init(&created->sockets);
    list_init(&created->unwatched);
    list_init(&created->due);
    int status = quern_cleanup_add(&created->cleanup, runtime, free_adapter);
    if (status < 0)
        release(created, created);
    else if ((status = set_up(created, executor)) < 0)
        destroy(&created->destroy);
    else
        *curl = created;
    return status;
}

quern_executor *quern_curl_executor(const quern_curl *curl) {
    return curl ? curl->strand : NULL;
}

CURLM *quern_curl_multi(const quern_curl *curl) {
    return curl ? curl->multi : NULL;
}

void quern_curl_destroy(quern_curl *curl) {
    if (curl)
        quern_post(&curl->destroy, curl->strand, destroy);
}
