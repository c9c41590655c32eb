/* Programs in a simulation: starting them, signalling them and waiting for them. */
#include "base/clock.h"
#include "services/signal.h"
#include "sim/machine.h"

static int run_program(void *argument) {
    struct host *host = argument;
    quern_fiber_set_name("main");
    host->result = main_run(&host->program);
    host->has_returned = true;
    sim_note("program returns", host->number, host->result);
    return 0;
}

int quern_sim_start(quern_sim *sim, unsigned host, const quern_config *config, quern_fiber_fn *run,
                    void *argument) {
    if (!sim_has_host(sim, host) || !run)
        return QUERN_EINVAL;
    struct host *own = sim_host(host);
    if (own->program.runtime)
        return QUERN_EBUSY;
    struct main_program program = {.run = run, .argument = argument};
    unsigned host_in_use = sim->host_in_use;
    sim->host_in_use = host;
    int status = main_prepare(&program, config);
    sim->host_in_use = host_in_use;
    if (status < 0)
        return status;
    status = quern_fiber_spawn(quern_pool(program.runtime), QUERN_NO_SCOPE, run_program, own, NULL);
    if (status < 0) {
        quern_runtime_destroy(program.runtime);
        return status;
    }
    own->program = program;
    own->has_returned = false;
    return 0;
}

int quern_sim_signal(quern_sim *sim, unsigned host, int number) {
    if (!sim_has_host(sim, host) || number <= 0)
        return QUERN_EINVAL;
    sim_note("signal", host, number);
    bool is_caught = false;
    FOR_EACH_IN_LIST(struct machine, machine, &sim->machines, link) {
        if (machine->host->number == host && !machine->dead)
            is_caught |= signals_simulate_arrival(scheduler_of(machine->runtime), number);
    }
    return is_caught ? 0 : QUERN_ESRCH;
}

int quern_sim_wait(quern_sim *sim, unsigned host, uint64_t timeout_ns, int *result) {
    if (!sim_has_host(sim, host))
        return QUERN_EINVAL;
    if (sim->hooks.depth != 0)
        return QUERN_EDEADLK;
    struct host *own = sim_host(host);
    if (!own->program.runtime)
        return QUERN_ESRCH;
    uint64_t deadline_ns = clock_add(sim->now_ns, timeout_ns);
    while (!own->has_returned) {
        if (sim->now_ns >= deadline_ns)
            return QUERN_ETIMEDOUT;
        if (!sim->hooks.step(deadline_ns))
            return QUERN_EDEADLK;
    }
    if (quern_runtime_destroy(own->program.runtime) < 0)
        return QUERN_EDEADLK;
    own->program.runtime = NULL;
    if (result)
        *result = own->result;
    return 0;
}
