/* The libcurl adapter, against a server in the same runtime, whose sockets take the numbers that
 * libcurl gives up. */
#include "connection.h"

#include <quern/curl.h>
#include <stdio.h>
#include <sys/resource.h>

enum {
    TRANSFERS = 1000
};

struct site {
    quern_curl *curl;
    unsigned port;
    struct counter clients, requests;
    quern_semaphore *answering; /* Replies wait for it. */
};

struct transfer {
    struct site *site;
    CURL *easy;
    size_t received;
    bool is_wrong;
    struct counter writes;
};

/* GET /SIZE/SENT declares SIZE bytes of the pattern, sends SENT, and keeps the connection. */
static int serve(quern_handle *client, void *context) {
    struct site *site = context;
    counter_add(&site->clients);
    quern_op op = {0};
    for (char text[512];;) {
        size_t filled = 0;
        for (text[0] = '\0'; !strstr(text, "\r\n\r\n"); text[filled += op.bytes] = '\0')
            if (QUERN_AWAIT(quern_receive, &op, client, text + filled, sizeof text - 1 - filled) <
                    0 ||
                op.bytes == 0)
                return op.status;
        char *rest;
        unsigned long size = strtoul(text + strlen("GET /"), &rest, 10);
        unsigned long sent = strtoul(rest + 1, NULL, 10);
        counter_add(&site->requests);
        snprintf(text, sizeof text, "HTTP/1.1 200 OK\r\nContent-Length: %lu\r\n\r\n", size);
        if (QUERN_AWAIT(quern_semaphore_acquire, &op, site->answering, 1,
                        quern_current_executor()) < 0 ||
            QUERN_AWAIT(quern_send, &op, client, text, strlen(text)) < 0 ||
            QUERN_AWAIT(quern_send, &op, client, pattern_at(0), sent) < 0)
            return op.status;
    }
}

static struct site *new_site(bool answering) {
    struct site *site = NEW(struct site);
    assert_ok(quern_semaphore_create(runtime(), 0, &site->answering));
    if (answering)
        assert_ok(quern_semaphore_release(site->answering, TRANSFERS));
    struct listener listener = listen_on(pool(), "127.0.0.1");
    site->port = listener.address.port;
    quern_server_config config = {
        .serve = serve, .context = site, .listener = listener.handle, .drain_ns = 1};
    assert_ok(quern_serve(&new_probe()->op, pool(), &config, probe_done));
    assert_ok(quern_curl_create(pool(), &site->curl));
    return site;
}

static size_t take_body(char *data, size_t size, size_t count, void *context) {
    struct transfer *transfer = context;
    transfer->is_wrong |= !is_pattern(data, size * count, transfer->received);
    transfer->received += size * count;
    counter_add(&transfer->writes);
    return size * count;
}

static void clean_up_easy(void *easy) {
    curl_easy_cleanup(easy);
}

static struct transfer *new_transfer(struct site *site, size_t size, size_t sent) {
    struct transfer *transfer = NEW(struct transfer);
    transfer->site = site;
    assert_non_null(transfer->easy = curl_easy_init());
    defer(clean_up_easy, transfer->easy);
    char url[80];
    snprintf(url, sizeof url, "http://127.0.0.1:%u/%zu/%zu", site->port, size, sent);
    curl_easy_setopt(transfer->easy, CURLOPT_URL, url);
    curl_easy_setopt(transfer->easy, CURLOPT_PROXY, "");
    curl_easy_setopt(transfer->easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(transfer->easy, CURLOPT_WRITEDATA, transfer);
    return transfer;
}

static struct probe *perform(struct probe *probe, const struct transfer *transfer) {
    assert_ok(
        quern_curl_perform(&probe->op, transfer->site->curl, transfer->easy, pool(), probe_done));
    return probe;
}

static void assert_whole(struct probe *probe, struct transfer *transfer, size_t size) {
    assert_completes(probe, QUERN_OK);
    assert_int_equal(probe->op.flags, CURLE_OK);
    assert_int_equal(transfer->received, size);
    assert_false(transfer->is_wrong);
}

/* No reply comes until all that are left have sent their requests. Those that are cancelled never
 * get a whole one, and are cancelled at once, while they wait, or in the middle of the body. */
TEST(a_thousand_transfers_at_once_of_which_a_third_are_cancelled) {
    struct site *site = new_site(false);
    struct transfer **transfers = NEW_ARRAY(struct transfer *, TRANSFERS);
    struct probe **probes = NEW_ARRAY(struct probe *, TRANSFERS);
    for (size_t i = 0; i < TRANSFERS; i++)
        transfers[i] = new_transfer(site, 1 + 37 * i + (i % 3 == 0), 1 + 37 * i);
    size_t staying = 0;
    for (size_t i = 0; i < TRANSFERS; i++) {
        probes[i] = perform(ticketed_probe(), transfers[i]);
        staying += i % 9 != 0;
        if (i >= 18 && i % 9 == 0)
            quern_cancel(probes[i - 18]->ticket);
    }
    assert_reaches(&site->requests, staying);
    for (size_t i = 0; i < TRANSFERS; i += 3)
        if (i % 9 != 6)
            quern_cancel(probes[i]->ticket);
    assert_ok(quern_semaphore_release(site->answering, TRANSFERS));
    for (size_t i = 6; i < TRANSFERS; i += 9) {
        assert_reaches(&transfers[i]->writes, 1);
        quern_cancel(probes[i]->ticket);
    }
    for (size_t i = 0; i < TRANSFERS; i++)
        if (i % 3 == 0)
            assert_completes(probes[i], QUERN_ECANCELED);
        else
            assert_whole(probes[i], transfers[i], 1 + 37 * i);
    quern_curl_destroy(site->curl);
}

TEST(a_handle_can_be_reused_and_keeps_its_connection_and_private_pointer) {
    struct site *site = new_site(true);
    struct transfer *transfer = new_transfer(site, 2 * MIB, 2 * MIB);
    curl_easy_setopt(transfer->easy, CURLOPT_PRIVATE, site);
    for (int round = 0; round < 3; round++, transfer->received = 0)
        assert_whole(perform(new_probe(), transfer), transfer, 2 * MIB);
    char *pointer = NULL;
    curl_easy_getinfo(transfer->easy, CURLINFO_PRIVATE, &pointer);
    assert_ptr_equal(pointer, site);
    assert_int_equal(counter_value(&site->clients), 1);
}

static int fetch(void *context) {
    struct transfer *transfer = context;
    quern_op op = {0};
    return QUERN_AWAIT(quern_curl_perform, &op, transfer->site->curl, transfer->easy,
                       quern_current_executor());
}

static struct probe *fetch_in_fiber(struct transfer *transfer, quern_scope *scope) {
    quern_fiber *fiber;
    struct probe *join = new_probe();
    assert_ok(quern_fiber_spawn(pool(), scope, fetch, transfer, &fiber));
    assert_ok(quern_fiber_join(&join->op, fiber, pool(), probe_done));
    return join;
}

TEST(a_fiber_awaits_a_transfer_and_its_scope_cancels_it) {
    struct site *site = new_site(true);
    struct transfer *whole = new_transfer(site, 100, 100), *stalled = new_transfer(site, 2, 1);
    quern_scope *scope;
    assert_ok(quern_scope_create(runtime(), NULL, NULL, &scope));
    struct probe *cancelled = fetch_in_fiber(stalled, scope);
    assert_whole(fetch_in_fiber(whole, scope), whole, 100);
    assert_reaches(&stalled->writes, 1);
    quern_scope_cancel(scope);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_completes(fetch_in_fiber(whole, scope), QUERN_ECANCELED);
    assert_int_equal(counter_value(&site->requests), 2);
}

TEST(both_a_deadline_and_libcurl_s_own_timeout_end_a_transfer) {
    struct transfer *transfer = new_transfer(new_site(false), 1, 1);
    struct probe *ours = perform(timed_probe(SOON_NS), transfer);
    assert_completes(ours, QUERN_ETIMEDOUT);
    assert_int_equal(ours->op.flags, 0);
    curl_easy_setopt(transfer->easy, CURLOPT_TIMEOUT_MS, 20L);
    struct probe *theirs = perform(new_probe(), transfer);
    assert_completes(theirs, QUERN_ETIMEDOUT);
    assert_int_equal(theirs->op.flags, CURLE_OPERATION_TIMEDOUT);
}

TEST(a_failure_has_a_status_and_libcurl_s_code) {
    struct site *site = new_site(false);
    struct transfer *busy = new_transfer(site, 1, 1);
    struct probe *first = perform(new_probe(), busy);
    assert_completes(perform(new_probe(), busy), QUERN_EBUSY);
    assert_ok(quern_semaphore_release(site->answering, TRANSFERS));
    assert_whole(first, busy, 1);

    site->port = refusing_address().port;
    struct transfer *transfer = new_transfer(site, 1, 1);
    struct probe *refused = perform(new_probe(), transfer);
    assert_completes(refused, QUERN_ECONNREFUSED);
    assert_int_equal(refused->op.flags, CURLE_COULDNT_CONNECT);
    curl_easy_setopt(transfer->easy, CURLOPT_URL, "http://[127.0.0.1");
    assert_completes(perform(new_probe(), transfer), QUERN_EINVAL);

    quern_op *op = &new_probe()->op;
    assert_status(quern_curl_perform(op, NULL, transfer->easy, pool(), probe_done), QUERN_EINVAL);
    assert_status(quern_curl_perform(op, site->curl, NULL, pool(), probe_done), QUERN_EINVAL);
    assert_status(quern_curl_create(NULL, &site->curl), QUERN_EINVAL);
}

static size_t pause_once(char *data, size_t size, size_t count, void *context) {
    struct transfer *transfer = context;
    return counter_add(&transfer->writes) == 1 ? CURL_WRITEFUNC_PAUSE
                                               : take_body(data, size, count, transfer);
}

static void resume(void *easy) {
    curl_easy_pause(easy, CURLPAUSE_CONT);
}

TEST(a_paused_transfer_rests_and_is_resumed_on_the_strand) {
    struct transfer *transfer = new_transfer(new_site(true), MIB, MIB);
    curl_easy_setopt(transfer->easy, CURLOPT_WRITEFUNCTION, pause_once);
    struct probe *probe = perform(new_probe(), transfer);
    assert_reaches(&transfer->writes, 1);
    assert_pending(probe);
    assert_true(process_rests());
    run_on(quern_curl_executor(transfer->site->curl), resume, transfer->easy);
    assert_whole(probe, transfer, MIB);
}

static size_t destroy_adapter(char *data, size_t size, size_t count, void *context) {
    struct transfer *transfer = context;
    quern_curl_destroy(transfer->site->curl);
    return take_body(data, size, count, transfer);
}

TEST(an_adapter_can_be_destroyed_in_a_callback_of_libcurl) {
    struct site *site = new_site(false);
    struct transfer *destroying = new_transfer(site, 2, 1);
    curl_easy_setopt(destroying->easy, CURLOPT_WRITEFUNCTION, destroy_adapter);
    struct probe *first = perform(new_probe(), new_transfer(site, 2, 0));
    struct probe *second = perform(new_probe(), destroying);
    assert_ok(quern_semaphore_release(site->answering, TRANSFERS));
    assert_completes(first, QUERN_ECLOSED);
    assert_completes(second, QUERN_ECLOSED);
}

TEST(shutdown_cancels_transfers_and_frees_the_adapter) {
    struct site *site = new_site(true);
    site->port = listen_on(pool(), "127.0.0.1").address.port;
    struct probe *unanswered = perform(new_probe(), new_transfer(site, 1, 1));
    assert_pending(unanswered);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(unanswered, QUERN_ECANCELED);
}

static void restore_limit(void *limit) {
    setrlimit(RLIMIT_NOFILE, limit);
}

/* libcurl has its socket now, and no descriptor is left for a copy. */
static int use_up_descriptors(void *limit, curl_socket_t socket, curlsocktype purpose) {
    (void)socket;
    (void)purpose;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){4, ((struct rlimit *)limit)->rlim_max});
    return CURL_SOCKOPT_OK;
}

TEST(a_socket_that_cannot_be_watched_fails_only_its_own_transfer) {
    struct site *site = new_site(false);
    struct transfer *served = new_transfer(site, 10, 10);
    struct probe *earlier = perform(new_probe(), served);
    assert_reaches(&site->requests, 1);
    site->port = listen_on(pool(), "127.0.0.1").address.port;
    struct transfer *starved = new_transfer(site, 1, 1);
    struct rlimit *limit = NEW(struct rlimit);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, limit), 0);
    defer(restore_limit, limit);
    curl_easy_setopt(starved->easy, CURLOPT_SOCKOPTFUNCTION, use_up_descriptors);
    curl_easy_setopt(starved->easy, CURLOPT_SOCKOPTDATA, limit);
    assert_completes(perform(new_probe(), starved), QUERN_EMFILE);
    restore_limit(limit);
    assert_ok(quern_semaphore_release(site->answering, TRANSFERS));
    assert_whole(earlier, served, 10);
}
