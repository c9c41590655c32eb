/* Name lookups.
 *
 * The OS's resolver cannot be interrupted, so it works on a record of its own and never on the
 * caller's memory. The call is a step of the program's operation, and a cancel completes that
 * operation without waiting for the step. Both happen on a private strand. */
#include "base/misuse.h"
#include "net/host_name.h"
#include "net/resolver.h"
#include "op/operations.h"

#include <quern/resolve.h>

struct lookup {
    quern_op call;
    quern_task begin;
    quern_executor *strand;
    quern_op *op; /* NULL once it has been completed. */
    void *result; /* Where the program wants the answer. */
    quern_blocking_fn *find;
    quern_address address; /* The question; or for a host, the family and port that are wanted. */
    size_t capacity;       /* 0 if a name is wanted. */
    struct addrinfo *entries;
    char name[QUERN_HOST_NAME_SIZE]; /* The question or the answer. */
};

static struct lookup *lookup_of(quern_op *call) {
    return QUERN_CONTAINER_OF(call, struct lookup, call);
}

static bool is_among(const quern_address *address, const quern_address *others, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (memcmp(address, &others[i], sizeof *address) == 0)
            return true;
    return false;
}

static size_t copy_addresses(const struct lookup *lookup, quern_address *addresses) {
    const struct addrinfo *entry = lookup->entries;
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

/* A simulated lookup takes its time on the blocking pool, and is answered afterwards. */
static int find_nothing(quern_op *call) {
    (void)call;
    return 0;
}

static int find_addresses(quern_op *call) {
    struct lookup *lookup = lookup_of(call);
    struct addrinfo hints = {.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    if (lookup->address.family != 0)
        hints.ai_family = lookup->address.family == QUERN_IPV4 ? AF_INET : AF_INET6;
    char normal[QUERN_HOST_NAME_SIZE], host[QUERN_HOST_NAME_SIZE];
    int status = host_name_normalize(lookup->name, normal, sizeof normal);
    if (status == 0)
        status = host_name_encode(normal, host, sizeof host);
    if (status != 0)
        return status;
    if (*host == '\0') /* It was all invisible characters. */
        return QUERN_ENONAME;
    /* musl matches the hosts file by letter case, and its entries may be in either. */
    char lower[sizeof host];
    quern_host_name_to_ascii(host, lower);
    struct addrinfo *entries = NULL;
    status = resolver_find_addresses(lower, &hints, &entries);
    if (status == QUERN_ENONAME && strcmp(lower, host) != 0)
        status = resolver_find_addresses(host, &hints, &entries);
    lookup->entries = status == 0 ? entries : NULL;
    return status;
}

static int find_name(quern_op *call) {
    struct lookup *lookup = lookup_of(call);
    return resolver_find_name(&lookup->address, lookup->name);
}

static int copy_answer(struct lookup *lookup, quern_op *op) {
    int status = 0;
    if (lookup->capacity == 0) {
        if (current_simulator)
            status = current_simulator->find_name(&lookup->address, lookup->name);
        op->bytes = strlen(lookup->name);
        if (status == 0)
            memcpy(lookup->result, lookup->name, op->bytes + 1);
    } else if (current_simulator) {
        status = current_simulator->find_addresses(lookup->name, &lookup->address, lookup->result,
                                                   lookup->capacity, &op->bytes);
    } else {
        op->bytes = copy_addresses(lookup, lookup->result);
    }
    return status == 0 && op->bytes == 0 ? QUERN_ENONAME : status;
}

static void on_answered(quern_op *call) {
    struct lookup *lookup = lookup_of(call);
    if (lookup->op)
        quern_op_complete(lookup->op,
                          call->status < 0 ? call->status : copy_answer(lookup, lookup->op));
    if (lookup->entries)
        resolver_free(lookup->entries);
    quern_executor *strand = lookup->strand;
    memory_release(strand->scheduler->allocator, lookup);
    quern_executor_release(strand);
}

static void abandon(quern_op *op, int status, void *lookup) {
    ((struct lookup *)lookup)->op = NULL;
    quern_op_complete(op, status);
}

static void begin(quern_task *task) {
    struct lookup *lookup = QUERN_CONTAINER_OF(task, struct lookup, begin);
    quern_op_on_cancel(lookup->op, lookup->strand, abandon, lookup);
    quern_op_set_parent(&lookup->call, lookup->op);
    op_prepare(&lookup->call, OP_BLOCKING, lookup->strand, on_answered);
    blocking_start(&lookup->call, &lookup->strand->scheduler->operations->lookups,
                   current_simulator ? find_nothing : lookup->find);
}

/* Looks up a copy of `question` for an operation that has been begun. */
static void start(quern_executor *executor, const struct lookup *question) {
    struct scheduler *scheduler = executor->scheduler;
    struct lookup *lookup = memory_allocate(scheduler->allocator, sizeof *lookup);
    if (lookup)
        *lookup = *question;
    if (lookup && quern_strand_create(scheduler_shared_lane(scheduler), &lookup->strand) == 0) {
        lookup->begin.run = begin;
        executor_post(lookup->strand, &lookup->begin, POST_EVENT);
    } else {
        memory_release(scheduler->allocator, lookup);
        quern_op_complete(question->op, QUERN_ENOMEM);
    }
}

static bool is_family(int family) {
    return family == QUERN_IPV4 || family == QUERN_IPV6;
}

static int check_question(const char *host, long port, int family, size_t capacity) {
    if (port < 0 || port > (long)UINT16_MAX || capacity == 0 || (family != 0 && !is_family(family)))
        return QUERN_EINVAL;
    if (*host == '\0') /* Some systems take an empty name for this machine's. */
        return QUERN_ENONAME;
    return strlen(host) >= QUERN_HOST_NAME_SIZE ? QUERN_ENAMETOOLONG : 0;
}

int quern_resolve(quern_op *op, quern_executor *executor, const char *host, long port, int family,
                  quern_address *addresses, size_t capacity, quern_op_fn *done) {
    if (!host || !addresses)
        return BAD_ARGUMENT;
    int status;
    if (!quern_op_begin(op, executor, "lookup", done, &status))
        return status;
    quern_address numeric;
    status = check_question(host, port, family, capacity);
    if (status < 0) {
        quern_op_complete(op, status);
    } else if (quern_address_parse(&numeric, host, port) == 0) {
        op->bytes = family == 0 || family == numeric.family;
        memcpy(addresses, &numeric, op->bytes * sizeof numeric);
        quern_op_complete(op, op->bytes == 0 ? QUERN_ENONAME : 0);
    } else {
        struct lookup question = {.op = op,
                                  .result = addresses,
                                  .find = find_addresses,
                                  .address = {.family = (uint16_t)family, .port = (uint16_t)port},
                                  .capacity = capacity};
        memcpy(question.name, host, strlen(host) + 1);
        start(executor, &question);
    }
    return 0;
}

int quern_resolve_address(quern_op *op, quern_executor *executor, const quern_address *address,
                          char name[QUERN_HOST_NAME_SIZE], quern_op_fn *done) {
    if (!address || !name)
        return BAD_ARGUMENT;
    int status;
    if (!quern_op_begin(op, executor, "lookup", done, &status))
        return status;
    if (!is_family(address->family))
        quern_op_complete(op, QUERN_EAFNOSUPPORT);
    else
        start(executor,
              &(struct lookup){.op = op, .result = name, .find = find_name, .address = *address});
    return 0;
}
