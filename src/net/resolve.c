/* Name lookups.
 *
 * The OS's resolver cannot be interrupted, so it works on a record of its own and never on the
 * caller's memory. The record is a wait list that holds the one operation. A cancel takes the
 * operation out as from any list; the resolver's thread copies the answer only if it is still
 * there. */
#include "net/resolve.h"

#include "net/host_name.h"
#include "base/status.h"
#include "net/address.h"
#include "sched/pooled_task.h"
#include "runtime/runtime.h"

#include <ctype.h>
#include <errno.h>
#include <quern/resolve.h>

struct lookup {
    struct wait_list waiting; /* Its first reference is the queue's, and then the runner's. */
    struct link link;         /* Guarded by the resolver's lock. */
    /* `loop` stands in for the one that libuv's synchronous calls count their request in. */
    void (*run)(struct lookup *lookup, uv_loop_t *loop);
    quern_address address; /* The question; or for a host, the family and port that are wanted. */
    size_t capacity;
    char host[];
};

static quern_runtime *runtime_of_lookup(const struct lookup *lookup) {
    return QUERN_CONTAINER_OF(lookup->waiting.scheduler, quern_runtime, io.scheduler);
}

/* `errno` was 0 before the lookup. A resolver that could not open its files or its socket may say
 * that the name does not exist, as glibc's does, and leaves the real cause only there. */
static int lookup_status(int error) {
    if (error != 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        return errno == EMFILE ? QUERN_EMFILE : errno == ENFILE ? QUERN_ENFILE : QUERN_ENOMEM;
    switch (error) {
    case UV_EAI_NONAME:
    case UV_EAI_NODATA:
    case UV_EAI_ADDRFAMILY:
        return QUERN_ENONAME;
    case UV_EAI_MEMORY:
        return QUERN_ENOMEM;
    case UV_E2BIG: /* Too long once its accents are encoded. */
        return QUERN_ENAMETOOLONG;
    default:
        return status_from_uv(error) == QUERN_EUNKNOWN ? QUERN_ELOOKUP : status_from_uv(error);
    }
}

/* The operation, which the caller must complete, or NULL if it was cancelled. */
static quern_op *claim(struct lookup *lookup) {
    spin_lock(&lookup->waiting.lock);
    quern_op *op = wait_list_pop(&lookup->waiting);
    spin_unlock(&lookup->waiting.lock);
    return op;
}

static bool is_among(const quern_address *address, const quern_address *others, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (memcmp(address, &others[i], sizeof *address) == 0)
            return true;
    return false;
}

static size_t copy_addresses(const struct lookup *lookup, const struct addrinfo *entry,
                             quern_address *addresses) {
    size_t count = 0;
    for (quern_address address; entry && count < lookup->capacity; entry = entry->ai_next) {
        if (address_from_system(entry->ai_addr, &address) < 0)
            continue;
        address.port = lookup->address.port;
        if (!is_among(&address, addresses, count))
            addresses[count++] = address;
    }
    return count;
}

/* A simulation knows one name, and asks the OS for none. */
static const char simulated_name[] = "localhost";

static void find_simulated_addresses(struct lookup *lookup, uv_loop_t *loop) {
    (void)loop;
    quern_op *op = claim(lookup);
    if (!op)
        return;
    for (char *letter = lookup->host; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    bool known = strcmp(lookup->host, simulated_name) == 0;
    if (known)
        quern_address_parse(op_state(op)->data, lookup->address.family == QUERN_IPV6 ? "::1" : NULL,
                            lookup->address.port);
    op->bytes = known;
    op_post(op, known ? 0 : QUERN_ENONAME);
}

static void find_simulated_name(struct lookup *lookup, uv_loop_t *loop) {
    (void)loop;
    quern_op *op = claim(lookup);
    if (!op)
        return;
    quern_address loopback;
    bool v6 = lookup->address.family == QUERN_IPV6;
    quern_address_parse(&loopback, v6 ? "::1" : NULL, 0);
    bool known = memcmp(loopback.bytes, lookup->address.bytes, v6 ? 16 : 4) == 0;
    if (known)
        op->bytes = strlen(memcpy(op_state(op)->data, simulated_name, sizeof simulated_name));
    op_post(op, known ? 0 : QUERN_ENONAME);
}

/* Returns a status. After a success, the caller frees the request's addresses. */
static int ask_resolver(const struct lookup *lookup, uv_loop_t *loop, uv_getaddrinfo_t *request) {
    struct addrinfo hints = {.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    if (lookup->address.family != 0)
        hints.ai_family = lookup->address.family == QUERN_IPV4 ? AF_INET : AF_INET6;
    /* libuv encodes a name in Punycode just as it is spelled. */
    char host[QUERN_HOST_NAME_SIZE];
    int status = host_name_normalize(lookup->host, host, sizeof host);
    if (status < 0)
        return status;
    if (*host == '\0') /* It was all invisible characters. */
        return QUERN_ENONAME;
    /* musl matches the hosts file by letter case, and its entries may be in either. */
    char lower[sizeof host];
    for (size_t i = 0, size = strlen(host) + 1; i < size; i++)
        lower[i] = (char)(host[i] >= 'A' && host[i] <= 'Z' ? host[i] - 'A' + 'a' : host[i]);
    errno = 0;
    status = lookup_status(uv_getaddrinfo(loop, request, NULL, lower, NULL, &hints));
    if (status != QUERN_ENONAME || strcmp(lower, host) == 0)
        return status;
    errno = 0;
    return lookup_status(uv_getaddrinfo(loop, request, NULL, host, NULL, &hints));
}

static void find_addresses(struct lookup *lookup, uv_loop_t *loop) {
    uv_getaddrinfo_t request = {0};
    int status = ask_resolver(lookup, loop, &request);
    quern_op *op = claim(lookup);
    if (op && status == 0)
        op->bytes = copy_addresses(lookup, request.addrinfo, op_state(op)->data);
    if (op)
        op_post(op, status == 0 && op->bytes == 0 ? QUERN_ENONAME : status);
    if (status == 0)
        uv_freeaddrinfo(request.addrinfo);
}

static void find_name(struct lookup *lookup, uv_loop_t *loop) {
    union socket_address address;
    address_to_system(&lookup->address, &address);
    uv_getnameinfo_t request;
    errno = 0;
    int status = lookup_status(uv_getnameinfo(loop, &request, NULL, &address.any, NI_NAMEREQD));
    if (status == 0 && strlen(request.host) >= QUERN_HOST_NAME_SIZE)
        status = QUERN_ENAMETOOLONG;
    quern_op *op = claim(lookup);
    if (op && status == 0) {
        op->bytes = strlen(request.host);
        memcpy(op_state(op)->data, request.host, op->bytes + 1);
    }
    if (op)
        op_post(op, status);
}

static void run_lookups(void *context) {
    struct resolver *resolver = context;
    /* A real loop would cost descriptors, and a shared one would be written by several threads. */
    uv_loop_t loop = {0};
    spin_lock(&resolver->lock);
    while (resolver->length != 0) {
        struct lookup *lookup = QUERN_CONTAINER_OF(resolver->waiting.next, struct lookup, link);
        link_remove(&lookup->link);
        resolver->length--;
        spin_unlock(&resolver->lock);
        lookup->run(lookup, &loop);
        wait_list_release(&lookup->waiting);
        spin_lock(&resolver->lock);
    }
    resolver->runners--;
    spin_unlock(&resolver->lock);
}

/* After a cancel. */
static void withdraw_and_unlock(struct wait_list *list) {
    struct lookup *lookup = QUERN_CONTAINER_OF(list, struct lookup, waiting);
    struct resolver *resolver = &runtime_of_lookup(lookup)->resolver;
    spin_lock(&resolver->lock);
    bool queued = link_is_listed(&lookup->link);
    if (queued) {
        link_remove(&lookup->link);
        resolver->length--;
    }
    spin_unlock(&resolver->lock);
    spin_unlock(&list->lock);
    if (queued)
        wait_list_release(list);
}

/* Returns false if the queue is full. */
static bool enqueue(quern_runtime *runtime, struct lookup *lookup, bool *needs_runner) {
    struct resolver *resolver = &runtime->resolver;
    spin_lock(&resolver->lock);
    bool fits = resolver->length < runtime->config.blocking_queue_limit;
    if (fits) {
        list_append(&resolver->waiting, &lookup->link);
        resolver->length++;
        *needs_runner = resolver->runners < LARGER(runtime->config.blocking_threads / 2, 1);
        resolver->runners += *needs_runner;
    }
    spin_unlock(&resolver->lock);
    return fits;
}

/* Starts a prepared operation on a copy of `question` and `host`. Returns 0. */
static int start(quern_op *op, const struct lookup *question, const char *host, void *result) {
    quern_runtime *runtime = runtime_of(op_state(op)->executor);
    size_t host_size = strlen(host) + 1;
    struct lookup *lookup = memory_zeroed(&runtime->config.allocator, sizeof *lookup + host_size);
    struct errand *runner =
        lookup ? errand_create(&runtime->io, run_lookups, &runtime->resolver) : NULL;
    if (!runner) {
        memory_release(&runtime->config.allocator, lookup);
        return op_finish_early(op, QUERN_ENOMEM);
    }
    memcpy(lookup, question, sizeof *lookup);
    memcpy(lookup->host, host, host_size);
    wait_list_init(&lookup->waiting, &runtime->io.scheduler, wait_list_free);
    lookup->waiting.unlock_after_cancel = withdraw_and_unlock;
    op_state(op)->data = result;

    bool queued = false, needs_runner = false;
    if (wait_list_admit(&lookup->waiting, op)) {
        queued = enqueue(runtime, lookup, &needs_runner);
        if (queued)
            wait_list_append(&lookup->waiting, op);
        spin_unlock(&lookup->waiting.lock);
        if (!queued)
            op_post(op, QUERN_ENOBUFS);
    }
    if (!queued)
        wait_list_release(&lookup->waiting);
    if (needs_runner)
        errand_send(runner, runtime->io.blocking);
    else
        errand_destroy(runner);
    return 0;
}

static bool is_family(int family) {
    return family == QUERN_IPV4 || family == QUERN_IPV6;
}

static int answer_numeric(quern_op *op, const quern_address *address, int family,
                          quern_address *result) {
    int status = op_why_not_start(op);
    if (status < 0)
        return op_finish_early(op, status);
    if (family != 0 && family != address->family)
        return op_finish_early(op, QUERN_ENONAME);
    *result = *address;
    op->bytes = 1;
    return op_finish_early(op, 0);
}

int quern_resolve(quern_op *op, quern_executor *executor, const char *host, long port, int family,
                  quern_address *addresses, size_t capacity, quern_op_fn *done) {
    int status = host && addresses ? op_prepare(op, OP_WAIT, executor, done) : QUERN_EINVAL;
    if (status < 0)
        return status;
    if (port < 0 || port > (long)UINT16_MAX || capacity == 0 || (family != 0 && !is_family(family)))
        return op_finish_early(op, QUERN_EINVAL);
    /* Some systems take an empty name for this machine's. */
    if (*host == '\0')
        return op_finish_early(op, QUERN_ENONAME);
    if (strlen(host) >= QUERN_HOST_NAME_SIZE)
        return op_finish_early(op, QUERN_ENAMETOOLONG);
    quern_address numeric;
    if (quern_address_parse(&numeric, host, port) == 0)
        return answer_numeric(op, &numeric, family, addresses);
    struct lookup question = {.run = current_simulator ? find_simulated_addresses : find_addresses,
                              .address = {.family = (uint16_t)family, .port = (uint16_t)port},
                              .capacity = capacity};
    return start(op, &question, host, addresses);
}

int quern_resolve_address(quern_op *op, quern_executor *executor, const quern_address *address,
                          char name[QUERN_HOST_NAME_SIZE], quern_op_fn *done) {
    int status = address && name ? op_prepare(op, OP_WAIT, executor, done) : QUERN_EINVAL;
    if (status < 0)
        return status;
    if (!is_family(address->family))
        return op_finish_early(op, QUERN_EAFNOSUPPORT);
    struct lookup question = {.run = current_simulator ? find_simulated_name : find_name,
                              .address = *address};
    return start(op, &question, "", name);
}
