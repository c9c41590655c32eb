/* Cancels that meet libcurl's name lookups. This program's getaddrinfo() replaces the C library's,
 * so no name server is asked. */
#include "connection.h"

#include <dlfcn.h>
#include <netdb.h>
#include <quern/curl.h>
#include <stdio.h>

static struct resolver {
    struct counter lookups, gate;
    bool finds;
} * resolver;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each libc has its own.
/* Waits for the gate, and then gives 127.0.0.1 or nothing. */
__attribute__((visibility("default"))) int getaddrinfo(const char *name, const char *service,
                                                       const struct addrinfo *hints,
                                                       struct addrinfo **result) {
    (void)name, (void)hints;
    counter_add(&resolver->lookups);
    occupy_thread(&resolver->gate, BLOCKING);
    struct answer {
        struct addrinfo entry;
        struct sockaddr_in address;
    } *answer = resolver->finds ? calloc(1, sizeof *answer) : NULL;
    if (!answer)
        return EAI_NONAME;
    uv_ip4_addr("127.0.0.1", service ? (int)strtol(service, NULL, 10) : 0, &answer->address);
    answer->entry = (struct addrinfo){.ai_family = AF_INET,
                                      .ai_socktype = SOCK_STREAM,
                                      .ai_addrlen = sizeof answer->address,
                                      .ai_addr = (struct sockaddr *)&answer->address};
    *result = &answer->entry;
    return 0;
}

__attribute__((visibility("default"))) void freeaddrinfo(struct addrinfo *entries) {
    free(entries);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

struct site {
    quern_curl *curl;
    unsigned port;
    struct counter requests;
};

/* GET /away redirects to a name, and /silent is never answered. */
static int serve(quern_handle *client, void *context) {
    struct site *site = context;
    quern_op op = {0};
    char text[512] = "";
    for (size_t filled = 0; !strstr(text, "\r\n\r\n"); text[filled += op.bytes] = '\0')
        if (QUERN_AWAIT(quern_receive, &op, client, text + filled, sizeof text - 1 - filled) < 0 ||
            op.bytes == 0)
            return op.status;
    counter_add(&site->requests);
    if (strstr(text, "GET /silent"))
        return QUERN_AWAIT(quern_receive, &op, client, text, 1);
    snprintf(text, sizeof text,
             "HTTP/1.1 %s\r\nLocation: http://held.invalid:%u/silent\r\nContent-Length: 0\r\n"
             "Connection: close\r\n\r\n",
             strstr(text, "GET /away") ? "302 Found" : "200 OK", site->port);
    return QUERN_AWAIT(quern_send, &op, client, text, strlen(text));
}

static struct site *new_site(bool finds) {
    /* c-ares would not call the mock, and without a thread every lookup blocks. */
    const curl_version_info_data *version = curl_version_info(CURLVERSION_NOW);
    if (version->ares || !(version->features & CURL_VERSION_ASYNCHDNS))
        skip();
    assert_int_equal((uintptr_t)dlsym(RTLD_DEFAULT, "getaddrinfo"), (uintptr_t)getaddrinfo);
    resolver = NEW(struct resolver);
    resolver->finds = finds;
    struct site *site = NEW(struct site);
    struct listener listener = listen_on(pool(), "127.0.0.1");
    site->port = listener.address.port;
    quern_server_config config = {
        .serve = serve, .context = site, .listener = listener.handle, .drain_ns = 1};
    assert_ok(quern_serve(&new_probe()->op, pool(), &config, probe_done));
    assert_ok(quern_curl_create(pool(), &site->curl));
    return site;
}

static void clean_up_easy(void *easy) {
    curl_easy_cleanup(easy);
}

static CURL *new_easy(const struct site *site, const char *host, const char *path) {
    CURL *easy = curl_easy_init();
    assert_non_null(easy);
    defer(clean_up_easy, easy);
    char url[80];
    snprintf(url, sizeof url, "http://%s:%u/%s", host, site->port, path);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 1L);
    return easy;
}

static struct probe *perform(const struct site *site, CURL *easy) {
    struct probe *probe = ticketed_probe();
    assert_ok(quern_curl_perform(&probe->op, site->curl, easy, pool(), probe_done));
    return probe;
}

static void cancel_during_lookup(bool finds, const char *host, const char *path) {
    struct site *site = new_site(finds);
    CURL *easy = new_easy(site, host, path);
    struct probe *held = perform(site, easy);
    assert_reaches(&resolver->lookups, 1);
    quern_cancel(held->ticket);
    int status = probe_wait(perform(site, new_easy(site, "127.0.0.1", "")));
    counter_add(&resolver->gate);
    assert_ok(status);
    assert_completes(held, QUERN_ECANCELED);
    assert_int_equal(held->op.flags, 0);
}

TEST(other_transfers_go_on_while_a_cancelled_one_waits_for_its_lookup) {
    cancel_during_lookup(true, "held.invalid", "silent");
}

TEST(a_cancel_is_reported_even_if_the_lookup_then_fails) {
    cancel_during_lookup(false, "held.invalid", "silent");
}

TEST(the_lookup_of_a_redirect_does_not_stall_the_adapter_either) {
    cancel_during_lookup(true, "127.0.0.1", "away");
}

/* Shutdown stops the polls and the timer through which the adapter would learn of the end. */
static void shut_down_during_lookup(bool is_cancelled_first) {
    struct site *site = new_site(true);
    struct probe *held = perform(site, new_easy(site, "held.invalid", "silent"));
    assert_reaches(&resolver->lookups, 1);
    if (is_cancelled_first) {
        quern_cancel(held->ticket);
        assert_completes(perform(site, new_easy(site, "127.0.0.1", "")), QUERN_OK);
    }
    int status = end_runtime(runtime(), 0, SOON_NS, NULL);
    counter_add(&resolver->gate);
    assert_status(status, QUERN_ETIMEDOUT);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(held, QUERN_ECANCELED);
}

TEST(shutdown_ends_a_transfer_once_its_lookup_has_ended) {
    shut_down_during_lookup(false);
}

TEST(shutdown_ends_a_cancel_that_waits_for_a_lookup) {
    shut_down_during_lookup(true);
}

TEST(a_cancel_after_the_lookup_does_not_wait) {
    struct site *site = new_site(true);
    counter_add(&resolver->gate);
    struct probe *probe = perform(site, new_easy(site, "held.invalid", "silent"));
    assert_reaches(&site->requests, 1);
    quern_cancel(probe->ticket);
    assert_completes(probe, QUERN_ECANCELED);
}

/* libcurl announces a lookup for the SOCKS server's target, when it has a connection already. A
 * local one is made at once, so that is the next thing that it asks to watch. */
TEST(a_silent_socks_server_is_not_taken_for_a_lookup) {
    struct site *site = new_site(false);
    const char *path = temporary_path("socks");
    quern_handle *listener;
    assert_ok(quern_local_listen(pool(), path, &listener));
    char proxy[200];
    snprintf(proxy, sizeof proxy, "socks4://localhost%s", path);
    CURL *easy = new_easy(site, "127.0.0.1", "");
    curl_easy_setopt(easy, CURLOPT_PROXY, proxy);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    struct probe *probe = perform(site, easy), *accept = new_probe(), *request = new_probe();
    assert_ok(quern_accept(&accept->op, listener, NULL, probe_done));
    assert_completes(accept, QUERN_OK);
    assert_ok(quern_receive(&request->op, accept->op.opened, scratch(1), 1, probe_done));
    assert_transfers(request, 1);
    quern_cancel(probe->ticket);
    assert_completes(probe, QUERN_ECANCELED);
}
