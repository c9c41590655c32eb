/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <stdio.h>

/* [channel.h] */
/* Prints the items of a channel of `int`, until it is closed and empty. */
int print_numbers(quern_channel *channel) {
    quern_op op = {0};
    int number = 0;
    while (QUERN_AWAIT(quern_channel_receive, &op, channel, &number, quern_current_executor()) == 0)
        printf("%d\n", number);
    return op.status == QUERN_ECLOSED ? 0 : op.status;
}
/* [channel.h] */

/* [semaphore.h] */
/* No more calls of `run` are in progress than the semaphore has permits. */
int run_limited(quern_semaphore *limit, quern_fiber_fn *run, void *argument) {
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_semaphore_acquire, &op, limit, 1, quern_current_executor());
    if (status < 0)
        return status;
    status = run(argument);
    quern_semaphore_release(limit, 1);
    return status;
}
/* [semaphore.h] */

/* [wait_group.h] */
/* Each task ends by calling quern_wait_group_done(). */
int run_tasks(quern_wait_group *group, quern_task *tasks, size_t count, quern_task_fn *run) {
    quern_wait_group_add(group, count);
    for (size_t i = 0; i < count; i++)
        quern_post(&tasks[i], quern_current_executor(), run);
    quern_op op = {0};
    return QUERN_AWAIT(quern_wait_group_await, &op, group, quern_current_executor());
}
/* [wait_group.h] */

/* [event.h] */
/* Any thread calls quern_event_notify() after a change. One save may cover many changes. */
int save_after_changes(quern_event *changed, void (*save)(void)) {
    quern_op op = {0};
    while (QUERN_AWAIT(quern_event_wait, &op, changed, quern_current_executor()) == 0)
        save();
    return op.status;
}
/* [event.h] */
