/* A first-in, first-out list of tasks in one word, for use under a lock. Zero is empty. */
#ifndef SCHED_TASK_LIST_H
#define SCHED_TASK_LIST_H

#include <quern/task.h>

/* The tasks form a ring, so the last leads to the first. */
struct task_list {
    quern_task *last;
};

static inline bool task_list_is_empty(const struct task_list *list) {
    return list->last == NULL;
}

static inline quern_task *task_list_first(const struct task_list *list) {
    return list->last ? list->last->next : NULL;
}

static inline void task_list_append(struct task_list *list, quern_task *task) {
    if (list->last) {
        task->next = list->last->next;
        list->last->next = task;
    } else {
        task->next = task;
    }
    list->last = task;
}

static inline quern_task *task_list_pop(struct task_list *list) {
    if (!list->last)
        return NULL;
    quern_task *first = list->last->next;
    if (first == list->last)
        list->last = NULL;
    else
        list->last->next = first->next;
    return first;
}

static inline struct task_list task_list_take(struct task_list *list) {
    struct task_list taken = *list;
    list->last = NULL;
    return taken;
}

/* Puts all of `front` before the tasks of `list`. */
static inline void task_list_put_back(struct task_list *list, struct task_list front) {
    if (!list->last) {
        *list = front;
    } else if (front.last) {
        quern_task *first = front.last->next;
        front.last->next = list->last->next;
        list->last->next = first;
    }
}

#endif
