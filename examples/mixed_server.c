/* mixed_server PORT: short requests stay fast beside long ones.
 *
 * A request is a line that holds a number; the reply is a line with the count of primes below it.
 * 100 takes a microsecond, and 10000000 takes seconds. Each request is a job. Numbers with as many
 * digits share a class, so the runtime learns by itself how long each will take. */
#include "common/flags.h"
#include "common/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DIGITS = 9
};

/* One step at a time is under way: the receive, the job or the send. So nothing needs a lock. */
struct client {
    quern_op op;
    quern_job job;
    quern_handle *socket;
    uint32_t limit, next, primes; /* The job's progress, kept between its slices. */
    size_t received;
    char input[256];
    char reply[64];
};

static quern_executor *pool;
static quern_job_class classes[MOST_DIGITS + 1];
static uint64_t timeout_ms = 10000;

static void serve(struct client *client);

static void on_closed(quern_op *op) {
    free(QUERN_CONTAINER_OF(op, struct client, op));
}

/* After a receive or a send. No bytes means the end of the stream. */
static void on_transferred(quern_op *op) {
    if (op->status < 0 || op->bytes == 0)
        quern_close(op, op->handle, on_closed);
    else
        serve(QUERN_CONTAINER_OF(op, struct client, op));
}

static void on_received(quern_op *op) {
    struct client *client = QUERN_CONTAINER_OF(op, struct client, op);
    client->received += op->bytes;
    if (op->status == 0 && op->bytes == 0 && client->received > 0) {
        client->input[client->received++] = '\n'; /* The last line had no end of its own. */
        serve(client);
    } else {
        on_transferred(op);
    }
}

static void on_refused(quern_op *op) {
    quern_close_gracefully(op, op->handle, QUERN_SECOND, on_closed);
}

static bool is_prime(uint32_t number) {
    for (uint32_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number >= 2;
}

static int count_primes(quern_job *job) {
    struct client *client = QUERN_CONTAINER_OF(job, struct client, job);
    while (client->next < client->limit) {
        client->primes += is_prime(client->next++);
        if (quern_job_should_yield(job))
            return QUERN_JOB_MORE;
    }
    return 0;
}

static void on_counted(quern_op *op) {
    struct client *client = QUERN_CONTAINER_OF(op, struct client, job.op);
    if (op->status < 0)
        snprintf(client->reply, sizeof client->reply, "error: %s\n", quern_status_name(op->status));
    else
        snprintf(client->reply, sizeof client->reply, "%lu\n", (unsigned long)client->primes);
    quern_send(&client->op, client->socket, client->reply, strlen(client->reply), on_transferred);
}

/* Starts on the next line, or receives more of it. */
static void serve(struct client *client) {
    static const char refusal[] = "error: send a number of 1 to 9 digits on each line\n";
    char *input = client->input, *end = memchr(input, '\n', client->received);
    if (end == NULL && client->received < sizeof client->input) {
        quern_receive(&client->op, client->socket, input + client->received,
                      sizeof client->input - client->received, on_received);
        return;
    }
    size_t digits = end ? strspn(input, "0123456789") : 0;
    if (digits == 0 || digits > MOST_DIGITS || input + digits + (input[digits] == '\r') != end) {
        quern_send(&client->op, client->socket, refusal, strlen(refusal), on_refused);
        return;
    }
    client->limit = (uint32_t)strtoul(input, NULL, 10);
    client->next = client->primes = 0;
    client->received -= (size_t)(end + 1 - input);
    memmove(input, end + 1, client->received);

    quern_job_spec spec = {.name = "count primes", .job_class = &classes[digits]};
    quern_op_set_timeout(&client->job.op, timeout_ms * QUERN_MILLISECOND);
    quern_job_submit(&client->job, pool, &spec, count_primes, on_counted);
}

static bool start_client(quern_handle *socket) {
    struct client *client = calloc(1, sizeof *client);
    if (client == NULL)
        return false;
    client->socket = socket;
    serve(client);
    return true;
}

int main(int argc, char **argv) {
    uint64_t port = 0;
    uint64_t workers = 0;
    bool fifo = false;
    const struct flag flags[] = {
        {"PORT", NULL, "where to listen, on 127.0.0.1", .whole = &port, .most = 65535},
        {"--workers", "N", "how many (default: one a CPU)", .whole = &workers, .most = 1024},
        {"--timeout", "MS", "give up a request after this long (default: 10000)",
         .whole = &timeout_ms, .least = 1, .most = 1e9},
        {"--fifo", NULL, "serve in order of arrival, for comparison", .on = &fifo},
        {0}};
    flags_parse("mixed_server", "Counts the primes below each number that a client sends.", flags,
                argc, argv);

    quern_config config = {.workers = (uint32_t)workers,
                           .jobs = {.mode = fifo ? QUERN_FAIR_FIFO : QUERN_FAIR_SMITH}};
    pool = quern_pool(program_start("mixed_server", &config));
    program_serve(NULL, (uint16_t)port, start_client);
    return program_finish();
}
