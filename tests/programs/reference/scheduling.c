/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <stdio.h>

/* [executor.h] */
/* The two tasks run on the low lane, in this order and never at the same time. */
int post_in_order(quern_runtime *runtime, quern_task tasks[2], quern_task_fn *run) {
    quern_executor *strand;
    int status = quern_strand_create(quern_pool_lane(runtime, QUERN_LANE_LOW), &strand);
    if (status < 0)
        return status;
    for (int i = 0; i < 2 && status == 0; i++)
        status = quern_post(&tasks[i], strand, run);
    quern_executor_release(strand);
    return status;
}
/* [executor.h] */

/* [task.h] */
struct greeting {
    quern_task task;
    const char *name;
};

static void print_greeting(quern_task *task) {
    printf("hello, %s\n", QUERN_CONTAINER_OF(task, struct greeting, task)->name);
}

int greet_later(quern_runtime *runtime, struct greeting *greeting) {
    return quern_post(&greeting->task, quern_pool(runtime), print_greeting);
}
/* [task.h] */

/* [timer.h] */
static void on_tick(quern_timer *timer, void *context) {
    puts("tick");
}

/* Ticks once a second, until quern_timer_destroy(). */
int start_ticking(quern_executor *executor, quern_timer **timer) {
    int status = quern_timer_create(executor, on_tick, NULL, timer);
    return status < 0 ? status : quern_timer_start(*timer, QUERN_SECOND, QUERN_SECOND);
}
/* [timer.h] */

/* [job.h] */
struct sum {
    quern_job job;
    uint64_t left, total;
};

static int add_some(quern_job *job) {
    struct sum *sum = QUERN_CONTAINER_OF(job, struct sum, job);
    while (sum->left > 0) {
        sum->total += sum->left--;
        if (quern_job_should_yield(job))
            return QUERN_JOB_MORE;
    }
    return 0;
}

int add_up(quern_runtime *runtime, struct sum *sum) {
    return QUERN_AWAIT(quern_job_submit, &sum->job, quern_pool(runtime), NULL, add_some);
}
/* [job.h] */

/* [parallel.h] */
static int square_range(size_t begin, size_t end, void *context) {
    double *values = context;
    for (size_t i = begin; i < end; i++)
        values[i] *= values[i];
    return 0;
}

int square_all(double *values, size_t count) {
    quern_op op = {0};
    return QUERN_AWAIT(quern_parallel_for, &op, quern_current_executor(), count, square_range,
                       values);
}
/* [parallel.h] */

/* [fair.h] */
/* Runs the waiting jobs one after another, the highest priority first. */
void serve_queue(quern_fair_queue *queue, void (*run)(quern_fair_entry *entry)) {
    quern_fair_entry *entry;
    while ((entry = quern_fair_pick(queue, quern_now()))) {
        run(entry);
        quern_fair_finish(queue, entry, quern_now());
    }
}
/* [fair.h] */

/* [port.h] */
/* The loop of one of the program's own threads. It ends when the port is closed. */
int serve_port(quern_port *port, void (*handle)(const quern_packet *packet)) {
    quern_packet packets[16];
    int count;
    while ((count = quern_port_wait(port, packets, 16, QUERN_FOREVER)) >= 0)
        for (int i = 0; i < count; i++)
            handle(&packets[i]);
    return count == QUERN_ECLOSED ? 0 : count;
}
/* [port.h] */
