/* The service thread: the one thread of a runtime that runs a libuv loop.
 *
 * It starts when it is first needed. A loop and its handles may be touched by their own thread
 * only, so other threads send it messages, which it runs in the order posted. Nothing that runs
 * there may call the program's callbacks, or block for longer than it takes to start a child.
 *
 * A forked child has no service thread, and must leave its parent's service alone. */
#ifndef BASE_SERVICE_H
#define BASE_SERVICE_H

#include "base/compiler.h"
#include "base/list.h"
#include "base/thread.h"

struct message;

typedef void message_fn(struct message *message, uv_loop_t *loop);

/* Embedded in its sender's own struct, with a zeroed link. */
struct message {
    struct link link;
    message_fn *run;
};

struct service {
    uv_mutex_t mutex;
    uv_cond_t answered;
    size_t stack_size;

    /* Changed with the mutex held. */
    atomic_bool started;
    struct link mailbox;
    uv_thread_t thread;

    /* The service thread's own, except that any thread sends to the waker. */
    uv_loop_t loop;
    uv_async_t waker;
};

/* Starts nothing. Returns a status. */
int service_init(struct service *service, size_t stack_size);

/* Runs the messages that are left, and joins the thread. By then the loop's users must have called
 * uv_close on all their handles. */
void service_destroy(struct service *service);

/* Starts the thread unless it runs. Returns a status; after a failure it may be called again. */
int service_start(struct service *service);

/* The rest need a service that has been started, and may be called from any thread. */

/* Does nothing if the message is waiting already. It may be posted again as soon as it runs. */
void service_post(struct service *service, struct message *message);

/* Takes the message out of the mailbox, if it is there. */
void service_withdraw(struct service *service, struct message *message);

/* Returns once `run` has run on the service thread. There, it runs at once, ahead of other
 * messages. */
void service_call(struct service *service, void (*run)(void *argument, uv_loop_t *loop),
                  void *argument);

#endif
