/* Hands plain memory from thread to thread through Quern alone. ThreadSanitizer reports races in it
 * unless the library is compiled with that too. */
#include <quern.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TASKS = 10000
};

static quern_executor *strand;
static quern_wait_group *group;
static int count;

static void add_one(quern_task *task) {
    free(task);
    count++;
    quern_wait_group_done(group);
}

static void pass_on(quern_task *task) {
    quern_post(task, strand, add_one);
}

int main(void) {
    quern_runtime *runtime;
    if (quern_runtime_create(&(quern_config){.workers = 4}, &runtime) < 0 ||
        quern_strand_create(quern_pool(runtime), &strand) < 0 ||
        quern_wait_group_create(runtime, &group) < 0)
        return EXIT_FAILURE;
    quern_wait_group_add(group, TASKS);
    for (int i = 0; i < TASKS; i++)
        if (quern_post(malloc(sizeof(quern_task)), quern_pool(runtime), pass_on) < 0)
            return EXIT_FAILURE;
    quern_wait_group_wait(group, QUERN_FOREVER);
    printf("counted %d\n", count);
    return quern_runtime_destroy(runtime) < 0 || count != TASKS;
}
