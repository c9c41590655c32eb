/* Objects of the program's own that shutdown frees: a resource behind a public struct. */
#include "sched/scheduler.h"

#include <quern/custom.h>

struct cleanup {
    struct resource resource;
    quern_cleanup_fn *run;
    _Atomic(quern_cleanup_close_fn *) close; /* Its release pairs with close_object's acquire. */
};

_Static_assert(sizeof(struct cleanup) <= sizeof(quern_cleanup), "the state must fit");

static void run_cleanup(struct resource *resource) {
    ((struct cleanup *)resource)->run((quern_cleanup *)(void *)resource);
}

static bool close_object(struct resource *resource) {
    quern_cleanup_close_fn *close = LOAD_ACQUIRE(&((struct cleanup *)resource)->close);
    return close && close((quern_cleanup *)(void *)resource);
}

int quern_cleanup_add(quern_cleanup *cleanup, quern_runtime *runtime, quern_cleanup_fn *run) {
    static const struct resource_type type = {.on_quiet = close_object, .free = run_cleanup};
    int status = cleanup && run ? runtime_check(runtime) : QUERN_EINVAL;
    if (status == 0) {
        struct cleanup *state = (void *)cleanup;
        state->run = run;
        atomic_init(&state->close, NULL);
        resource_add(&state->resource, &type, scheduler_of(runtime));
    }
    return status;
}

void quern_cleanup_set_close(quern_cleanup *cleanup, quern_cleanup_close_fn *close) {
    struct cleanup *state = (void *)cleanup;
    if (state)
        STORE_RELEASE(&state->close, close);
}

void quern_cleanup_run(quern_cleanup *cleanup) {
    struct cleanup *state = (void *)cleanup;
    if (state && !scheduler_is_forked(state->resource.scheduler))
        resource_release(&state->resource);
}
