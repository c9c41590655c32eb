/* Calls that are queued to one thread. */
#include "compat/sync/wait.h"

struct user_apc {
    struct apc apc;
    PAPCFUNC function;
    ULONG_PTR argument;
};

bool compat_apc_queue(struct thread *thread, struct apc *apc) {
    pthread_mutex_lock(&thread->lock);
    bool alive = !thread->exiting;
    if (alive) {
        list_append(&thread->apcs, &apc->link);
        uv_cond_signal(&thread->wake);
        if (thread->alertable_port)
            quern_port_interrupt(thread->alertable_port, thread->port_thread);
    }
    PTP_POOL pool = thread->alertable_pool;
    void (*rouse)(PTP_POOL) = thread->rouse;
    if (pool) {
        compat_retain(pool);
        atomic_store(&thread->has_new_apc, true);
    }
    pthread_mutex_unlock(&thread->lock);
    if (pool)
        rouse(pool);
    compat_release(pool);
    return alive;
}

bool compat_apcs_run(struct thread *thread, bool dropped) {
    for (bool any = false;; any = true) {
        pthread_mutex_lock(&thread->lock);
        struct apc *apc = TAKE_FROM_LIST(struct apc, &thread->apcs, link);
        pthread_mutex_unlock(&thread->lock);
        if (!apc)
            return any;
        apc->run(apc, dropped);
    }
}

static void run_user_apc(struct apc *apc, bool dropped) {
    struct user_apc call = *(struct user_apc *)apc;
    free(apc);
    if (!dropped)
        call.function(call.argument);
}

DWORD QueueUserAPC(PAPCFUNC function, HANDLE handle, ULONG_PTR argument) {
    struct thread *thread = (struct thread *)compat_waitable_get(handle, KIND_THREAD);
    struct user_apc *call = malloc(sizeof *call);
    DWORD error = !thread     ? ERROR_INVALID_HANDLE
                  : !function ? ERROR_INVALID_PARAMETER
                  : !call     ? ERROR_NOT_ENOUGH_MEMORY
                              : 0;
    if (error == 0) {
        *call = (struct user_apc){{.run = run_user_apc}, function, argument};
        error = compat_apc_queue(thread, &call->apc) ? 0 : ERROR_GEN_FAILURE;
    }
    compat_release(thread);
    if (error != 0)
        free(call);
    return error == 0 || compat_fail(error);
}
