#include "migrating.h"

#include "sched/scheduler.h"
#include "sched/task_list.h"

#include <stdlib.h>

enum {
    THREADS = 3
};

static struct migrating {
    quern_executor executor;
    uv_mutex_t mutex;
    bool stopping;
    struct host {
        uv_thread_t thread;
        uv_cond_t woken;
        struct task_list tasks;
    } hosts[THREADS];
    unsigned char turns[4093]; /* By a hash of the task's address. */
} migrating;

static void post_to_next_thread(quern_executor *executor, quern_task *task, enum post_kind kind) {
    (void)executor, (void)kind;
    uv_mutex_lock(&migrating.mutex);
    unsigned char *turn = &migrating.turns[(uintptr_t)task % sizeof migrating.turns];
    *turn = (unsigned char)((*turn + 1) % THREADS);
    task_list_append(&migrating.hosts[*turn].tasks, task);
    uv_cond_signal(&migrating.hosts[*turn].woken);
    uv_mutex_unlock(&migrating.mutex);
}

static void host_tasks(void *argument) {
    struct host *host = argument;
    current_scheduler = migrating.executor.scheduler;
    uv_mutex_lock(&migrating.mutex);
    for (quern_task *task; (task = task_list_pop(&host->tasks)) || !migrating.stopping;) {
        if (task) {
            uv_mutex_unlock(&migrating.mutex);
            task->run(task);
            uv_mutex_lock(&migrating.mutex);
        } else {
            uv_cond_wait(&host->woken, &migrating.mutex);
        }
    }
    uv_mutex_unlock(&migrating.mutex);
}

quern_executor *migrating_start(quern_executor *pool) {
    static const struct executor_type type = {.post = post_to_next_thread};
    migrating = (struct migrating){.executor = {&type, pool->scheduler}};
    if (uv_mutex_init(&migrating.mutex) != 0)
        abort();
    for (struct host *host = migrating.hosts; host < migrating.hosts + THREADS; host++)
        if (uv_cond_init(&host->woken) != 0 ||
            uv_thread_create(&host->thread, host_tasks, host) != 0)
            abort();
    return &migrating.executor;
}

void migrating_stop(quern_executor *executor) {
    if (executor != &migrating.executor)
        return;
    uv_mutex_lock(&migrating.mutex);
    migrating.stopping = true;
    for (int i = 0; i < THREADS; i++)
        uv_cond_signal(&migrating.hosts[i].woken);
    uv_mutex_unlock(&migrating.mutex);
    for (int i = 0; i < THREADS; i++) {
        uv_thread_join(&migrating.hosts[i].thread);
        uv_cond_destroy(&migrating.hosts[i].woken);
    }
    uv_mutex_destroy(&migrating.mutex);
}
