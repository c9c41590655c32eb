/* Several threads make random calls on shared streams. The seed fixes each thread's choices, and
 * the OS how they interleave; model.c judges the history. */
#include "census.h"
#include "connection.h"
#include "model.h"

enum {
    ROUNDS = 9,
    THREADS = 3,
    ENDS = 4,
    STEPS = 80,
    BUFFER_BYTES = 4096,
    LARGEST_POWER = 18
};

_Static_assert(MOST_CALLS > THREADS * STEPS, "an end has room for every call, and a last close");

typedef void pair_fn(quern_executor *executor, struct end *ends);

struct actor {
    struct end *ends;
    quern_handle *file;
    uint64_t random;
    bool closes, saw_cancel_lost;
};

static _Thread_local bool starting;

static void note_completion(struct call *call) {
    call->peer_had_closed = call->end->peer->closing;
    counter_add(&call->completions);
}

static void on_completed(quern_op *op) {
    struct call *call = QUERN_CONTAINER_OF(op, struct call, op);
    overlap_enter(&call->end->overlap);
    call->order = atomic_fetch_add_explicit(&call->end->callbacks, 1, memory_order_relaxed) + 1;
    call->on_starting_stack = starting;
    if (call->pooled && op->buffer) {
        memcpy(call->data, quern_buffer_data(op->buffer), op->bytes);
        quern_buffer_release(op->buffer);
    }
    overlap_leave(&call->end->overlap);
    note_completion(call);
}

static size_t below(struct actor *actor, size_t bound) {
    return random_below(&actor->random, bound);
}

static struct call *add_call(struct end *end, enum call_kind kind) {
    struct call *call = &end->calls[end->count++];
    call->end = end;
    call->kind = kind;
    return call;
}

static struct call *add_transfer(struct actor *actor, struct end *end, enum call_kind kind) {
    struct call *call = add_call(end, kind);
    call->size = 1 + below(actor, (size_t)1 << below(actor, LARGEST_POWER + 1));
    call->immediate = below(actor, 8) == 0;
    call->timed = !call->immediate && below(actor, 6) == 0;
    quern_op_set_ticket(&call->op, &call->ticket);
    if (call->timed)
        quern_op_set_timeout(&call->op, below(actor, 300 * QUERN_MICROSECOND));
    return call;
}

static void send_some(struct actor *actor, struct end *end) {
    struct call *call = add_transfer(actor, end, CALL_SEND);
    call->origin = below(actor, (size_t)1 << LARGEST_POWER);
    char *data = pattern_at(call->origin);
    size_t cut = below(actor, call->size), way = below(actor, 4);
    call->callbacks_before = atomic_load(&end->callbacks);
    call->slices[0] = (quern_slice){data, cut};
    call->slices[2] = (quern_slice){data + cut, call->size - cut};
    if (call->immediate) {
        call->op.status = quern_try_send(end->handle, data, call->size, &call->op.bytes);
        note_completion(call);
    } else if (way == 0) {
        quern_send_vectored(&call->op, end->handle, call->slices, 3, on_completed);
    } else if (way == 1) {
        quern_send_file(&call->op, end->handle, actor->file, call->origin, call->size,
                        on_completed);
    } else {
        quern_send(&call->op, end->handle, data, call->size, on_completed);
    }
    call->callbacks_after = atomic_load(&end->callbacks);
}

static void receive_some(struct actor *actor, struct end *end) {
    struct call *call = add_transfer(actor, end, CALL_RECEIVE);
    call->pooled = !call->immediate && below(actor, 4) == 0;
    call->data = malloc(call->pooled ? BUFFER_BYTES : call->size);
    if (call->immediate) {
        call->op.status = quern_try_receive(end->handle, call->data, call->size, &call->op.bytes);
        note_completion(call);
    } else if (call->pooled) {
        quern_receive_pooled(&call->op, end->handle, on_completed);
    } else {
        quern_receive(&call->op, end->handle, call->data, call->size, on_completed);
    }
}

static void allow_cancels(struct end *end) {
    for (size_t i = 0; i < end->count; i++)
        end->calls[i].cancelled |= counter_value(&end->calls[i].completions) == 0;
}

static void close_somehow(struct actor *actor, struct end *end) {
    allow_cancels(end);
    end->closing = true;
    struct call *call = add_call(end, CALL_CLOSE);
    size_t way = below(actor, 3);
    call->timed = way == 0;
    if (way == 0)
        quern_close_gracefully(&call->op, end->handle, QUERN_MILLISECOND, on_completed);
    else if (way == 1)
        quern_close_abortively(&call->op, end->handle, on_completed);
    else
        quern_close(&call->op, end->handle, on_completed);
}

/* Returns a call that must now complete, whatever the other threads do, or NULL. */
static struct call *take_step(struct actor *actor, struct end *end, bool late) {
    size_t choice = below(actor, 100);
    if (choice < 80) {
        if (end->sends && (choice < 35 || !end->receives))
            send_some(actor, end);
        else
            receive_some(actor, end);
    } else if (choice < 90 && end->count > 0) {
        struct call *call = &end->calls[end->count - 1 - below(actor, end->count) % 4];
        call->cancelled = true;
        quern_cancel(call->ticket);
        return call;
    } else if (choice == 90) {
        allow_cancels(end);
        quern_cancel_all(end->handle);
    } else if (choice < 94 && late && end->sends && end->receives) {
        struct call *call = add_call(end, CALL_SHUTDOWN);
        quern_op_set_ticket(&call->op, &call->ticket);
        quern_shutdown(&call->op, end->handle, on_completed);
    } else if (late && actor->closes) {
        close_somehow(actor, end);
    }
    return NULL;
}

static void act(void *argument) {
    struct actor *actor = argument;
    for (int step = 0; step < STEPS && !actor->saw_cancel_lost; step++) {
        struct end *end = &actor->ends[below(actor, ENDS)];
        uv_mutex_lock(&end->lock);
        starting = true;
        struct call *due = take_step(actor, end, step > STEPS / 2);
        starting = false;
        uv_mutex_unlock(&end->lock);
        actor->saw_cancel_lost = due && !counter_wait(&due->completions, 1);
    }
}

static void free_ends(void *ends) {
    for (struct end *end = ends; end < (struct end *)ends + ENDS; end++) {
        uv_mutex_destroy(&end->lock);
        for (size_t i = 0; i < end->count; i++)
            free(end->calls[i].data);
    }
}

static struct end *open_ends(pair_fn *open_pair, uint64_t *random) {
    quern_executor *executors[] = {pool(), pool(), quern_pool_lane(runtime(), QUERN_LANE_HIGH),
                                   quern_blocking_pool(runtime())};
    struct end *ends = NEW_ARRAY(struct end, ENDS);
    for (int i = 0; i < ENDS; i++) {
        assert_int_equal(uv_mutex_init(&ends[i].lock), 0);
        ends[i].peer = &ends[i ^ 1];
        ends[i].sends = ends[i].receives = true;
    }
    defer(free_ends, ends);
    for (int i = 0; i < ENDS; i += 2)
        open_pair(executors[random_below(random, COUNT_OF(executors))], &ends[i]);
    for (int i = 0; i < ENDS; i++)
        quern_handle_retain(ends[i].handle);
    return ends;
}

/* Returns how many bytes came through. */
static size_t run_round(pair_fn *open_pair, quern_handle *file, unsigned round) {
    uint64_t random = random_seed(round * (THREADS + 1) + THREADS);
    struct end *ends = open_ends(open_pair, &random);
    struct actor *actors = NEW_ARRAY(struct actor, THREADS);
    struct thread *threads[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        actors[i] = (struct actor){ends, file, random_seed(round * (THREADS + 1) + i),
                                   .closes = i < round % 3};
        threads[i] = start_thread(act, &actors[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        join_thread(threads[i]);
        assert_false(actors[i].saw_cancel_lost);
    }
    for (int i = 0; i < ENDS; i++)
        close_somehow(actors, &ends[i]);
    for (struct end *end = ends; end < ends + ENDS; end++) {
        for (size_t i = 0; i < end->count; i++)
            assert_reaches(&end->calls[i].completions, 1);
        quern_handle_release(end->handle);
    }
    size_t received = 0;
    for (int i = 0; i < ENDS; i++)
        received += check_history(&ends[i]);
    return received;
}

static void run_rounds(pair_fn *open_pair) {
    start_runtime((quern_config){.workers = 3, .buffer_size = BUFFER_BYTES, .buffer_limit = 8});
    quern_handle *file = pattern_file(pool(), (size_t)2 << LARGEST_POWER);
    /* Counted while the runtime lives, since its end closes whatever a close forgot. */
    size_t descriptors = census_descriptors(), received = 0;
    for (unsigned round = 0; round < ROUNDS; round++)
        received += run_round(open_pair, file, round);
    assert_int_not_equal(received, 0);
    assert_true(census_falls_to(census_descriptors, descriptors));
}

static void accept_pair(quern_handle *listener, struct probe *connect, struct end *ends) {
    struct probe *accept = start_accept(new_probe(), listener);
    assert_completes(connect, QUERN_OK);
    assert_completes(accept, QUERN_OK);
    assert_completes(start_close(listener), QUERN_OK);
    ends[0].handle = connect->op.opened;
    ends[1].handle = accept->op.opened;
}

static void open_tcp(quern_executor *executor, struct end *ends) {
    struct listener listener = listen_on(executor, NULL);
    quern_socket_config config = {.send_buffer = OS_SOCKET_BUFFER};
    accept_pair(listener.handle, start_connect(new_probe(), &listener.address, &config), ends);
}

static void open_local(quern_executor *executor, struct end *ends) {
    const char *path = temporary_path("socket");
    quern_handle *listener;
    assert_ok(quern_local_listen(executor, path, &listener));
    struct probe *connect = new_probe();
    assert_ok(quern_local_connect(&connect->op, executor, path, probe_done));
    accept_pair(listener, connect, ends);
}

static void open_pipe(quern_executor *executor, struct end *ends) {
    assert_ok(quern_pipe(executor, &ends[0].handle, &ends[1].handle));
    ends[0].sends = ends[1].receives = false;
}

TEST(random_calls_on_tcp_streams_fit_the_model) {
    run_rounds(open_tcp);
}

TEST(random_calls_on_local_streams_fit_the_model) {
    run_rounds(open_local);
}

TEST(random_calls_on_pipes_fit_the_model) {
    run_rounds(open_pipe);
}
