/* The snippets of doc/scheduler.md, and the channel of doc/threads.md. */
#include <quern.h>

struct client {
    quern_job job;
    uint64_t next, limit, primes;
};

struct item {
    int value;
};

extern quern_runtime *runtime;
extern quern_channel *channel;
extern quern_semaphore *semaphore;
extern quern_op op, other_op;
extern struct item item;
quern_op_fn on_counted, on_sent, on_admitted;
bool is_prime(uint64_t number);

quern_config lanes_config(void) {
    quern_config config = {.workers = 4};
    config.lanes[QUERN_LANE_HIGH].workers = 2;
    config.lanes[QUERN_LANE_LOW] = (quern_lane_config){.workers = 1, .isolated = true};
    return config;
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

void submit(struct client *client, quern_job_class *classes, size_t digits) {
    quern_job_spec spec = {.name = "count primes", .job_class = &classes[digits]};
    quern_job_submit(&client->job, quern_pool(runtime), &spec, count_primes, on_counted);
}

void coordinate(void) {
    quern_channel_create(runtime, sizeof(struct item), 64, &channel);
    quern_op_set_timeout(&op, QUERN_SECOND);
    quern_channel_send(&op, channel, &item, quern_pool(runtime), on_sent);

    quern_semaphore_create(runtime, 8, &semaphore);
    quern_semaphore_acquire(&other_op, semaphore, 1, quern_pool(runtime), on_admitted);
}
