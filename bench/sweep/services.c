/* services: looking up this machine's own name, and waiting for a signal, a child or a change. */
#include "chain.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    PORT = 80
};

struct caller {
    chain head;
    union {
        quern_op op;
        uv_getaddrinfo_t lookup;
        uv_signal_t signal;
        uv_process_t child;
        uv_fs_event_t watch;
    };
    quern_address address;
    quern_process *process;
    quern_exit exit;
    quern_watch_event event;
};

static struct caller *caller_of(chain *self) {
    return QUERN_CONTAINER_OF(self, struct caller, head);
}

/* Every member of the union lies where `op` does. */
static struct caller *owner_of(void *member) {
    return QUERN_CONTAINER_OF((quern_op *)member, struct caller, op);
}

static void finish(void *member, bool is_right) {
    if (!is_right)
        bench_fail("a result is wrong");
    chain_continue(&owner_of(member)->head);
}

static const char *host(void) {
    return chain_current->input ? "127.0.0.1" : "localhost";
}

static void on_resolved(quern_op *op) {
    bench_check(op->status, "a lookup");
    finish(op, op->bytes == 1 && owner_of(op)->address.bytes[0] == IN_LOOPBACKNET);
}

static void resolve(chain *self) {
    quern_op *op = &caller_of(self)->op;
    bench_check(quern_resolve(op, chain_executor, host(), PORT, QUERN_IPV4,
                              &caller_of(self)->address, 1, sweep_then(op, on_resolved)),
                "quern_resolve");
}

static void on_looked_up(uv_getaddrinfo_t *lookup, int status, struct addrinfo *found) {
    bench_check_uv(status, "a lookup");
    in_addr_t address = ((struct sockaddr_in *)(void *)found->ai_addr)->sin_addr.s_addr;
    uv_freeaddrinfo(found);
    finish(lookup, ntohl(address) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static void look_up(chain *self) {
    struct sockaddr_in numeric;
    if (uv_ip4_addr(host(), PORT, &numeric) == 0) {
        chain_mail(self);
        return;
    }
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    bench_check_uv(uv_getaddrinfo(uv_default_loop(), &caller_of(self)->lookup, on_looked_up, host(),
                                  NULL, &hints),
                   "uv_getaddrinfo");
}

static quern_signal *signals;

static void send_signal(chain *self) {
    (void)self;
    bench_check_os(kill(getpid(), SIGUSR1), "kill");
}

static void open_signal(chain *self) {
    (void)self;
    bench_check(quern_signal_create(quern_executor_runtime(chain_executor), SIGUSR1, &signals),
                "quern_signal_create");
}

static void on_signal(quern_op *op) {
    bench_check(op->status, "a signal");
    finish(op, op->bytes == 1);
}

static void await_signal(chain *self) {
    quern_op *op = &caller_of(self)->op;
    bench_check(quern_signal_wait(op, signals, chain_executor, sweep_then(op, on_signal)),
                "quern_signal_wait");
    send_signal(self);
}

static void on_uv_signal(uv_signal_t *handle, int number) {
    finish(handle, number == SIGUSR1);
}

static void open_uv_signal(chain *self) {
    bench_check_uv(uv_signal_init(uv_default_loop(), &caller_of(self)->signal), "uv_signal_init");
    bench_check_uv(uv_signal_start(&caller_of(self)->signal, on_uv_signal, SIGUSR1),
                   "uv_signal_start");
}

static const char *const arguments[] = {"/bin/false", NULL};

static void on_ended(quern_op *op) {
    bench_check(op->status, "a child");
    quern_process_destroy(owner_of(op)->process);
    finish(op, owner_of(op)->exit.code == 1);
}

static void spawn(chain *self) {
    struct caller *caller = caller_of(self);
    quern_process_config config = {.arguments = arguments};
    bench_check(quern_process_spawn(chain_executor, &config, &caller->process, NULL), arguments[0]);
    bench_check(quern_process_wait(&caller->op, caller->process, &caller->exit, chain_executor,
                                   sweep_then(&caller->op, on_ended)),
                "quern_process_wait");
}

static void on_uv_closed(uv_handle_t *child) {
    finish(child, owner_of(child)->exit.code == 1);
}

static void on_uv_ended(uv_process_t *child, int64_t code, int number) {
    owner_of(child)->exit.code = number == 0 ? code : -1;
    uv_close((uv_handle_t *)child, on_uv_closed);
}

static void spawn_by_libuv(chain *self) {
    uv_stdio_container_t stdio[3];
    for (int i = 0; i < 3; i++) {
        stdio[i].flags = UV_INHERIT_FD;
        stdio[i].data.fd = i;
    }
    uv_process_options_t options = {.exit_cb = on_uv_ended,
                                    .file = arguments[0],
                                    .args = (char **)arguments,
                                    .stdio_count = 3,
                                    .stdio = stdio};
    bench_check_uv(uv_spawn(uv_default_loop(), &caller_of(self)->child, &options), arguments[0]);
}

static const char watched[] = "watched";
static int watched_file;
static quern_watch *watch;

static void make_watched_file(void) {
    chain_enter_folder();
    watched_file = (int)bench_check_os(open(watched, O_WRONLY | O_CREAT, 0600), watched);
}

static void change_file(chain *self) {
    (void)self;
    bench_check_os(pwrite(watched_file, "x", 1, 0), watched);
}

static void open_watch(chain *self) {
    (void)self;
    make_watched_file();
    bench_check(quern_watch_create(quern_executor_runtime(chain_executor), ".", 0, &watch),
                "quern_watch_create");
}

static void on_changed(quern_op *op) {
    bench_check(op->status, "a watch");
    finish(op, strcmp(owner_of(op)->event.name, watched) == 0);
}

static void await_change(chain *self) {
    quern_op *op = &caller_of(self)->op;
    bench_check(quern_watch_next(op, watch, &caller_of(self)->event, chain_executor,
                                 sweep_then(op, on_changed)),
                "quern_watch_next");
    change_file(self);
}

static void on_uv_changed(uv_fs_event_t *handle, const char *name, int events, int status) {
    bench_check_uv(status, "a watch");
    finish(handle, events == UV_CHANGE && strcmp(name, watched) == 0);
}

static void open_uv_watch(chain *self) {
    make_watched_file();
    uv_fs_event_t *handle = &caller_of(self)->watch;
    bench_check_uv(uv_fs_event_init(uv_default_loop(), handle), "uv_fs_event_init");
    bench_check_uv(uv_fs_event_start(handle, on_uv_changed, ".", 0), "uv_fs_event_start");
}

#define WORK(start_quern, open_quern, start_libuv, open_libuv)                                     \
    {                                                                                              \
        .chain_size = sizeof(struct caller), .quern = {(start_quern), (open_quern), NULL},         \
        .libuv = {(start_libuv), (open_libuv), NULL},                                              \
    }

static const chain_work lookups = WORK(resolve, NULL, look_up, NULL);
static const chain_work arrivals = WORK(await_signal, open_signal, send_signal, open_uv_signal);
static const chain_work children = WORK(spawn, NULL, spawn_by_libuv, NULL);
static const chain_work changes = WORK(await_change, open_watch, change_file, open_uv_watch);

static const chain_plan plans[] = {
    {.name = "look up localhost", .work = &lookups, .chains = 1},
    {.name = "look up 50 at once", .work = &lookups, .chains = 50},
    {.name = "look up a number", .work = &lookups, .chains = 1, .input = true},
    {.name = "signal", .work = &arrivals, .chains = 1},
    {.name = "spawn", .work = &children, .chains = 1},
    {.name = "spawn 4 at once", .work = &children, .chains = 4},
    {.name = "watch", .work = &changes, .chains = 1},
};
CHAIN_CASE("services", plans, "name lookups, signals, child processes and file watches")
