#include "rate.h"

static uint64_t cpu_ns(const bench_server *server) {
    return server ? bench_server_cpu_ns(server) : bench_cpu_ns(0);
}

void rate_measure(const bench_server *server, rate_load_fn *load, int slices, uint64_t slice_ns,
                  double *values) {
    load(server, bench_now_ns() + slice_ns);
    uint64_t earlier_ns = cpu_ns(server);
    bench_pass_turn();

    double units = 0;
    double elapsed_ns = 0;
    for (int slice = 0; slice < slices; slice++) {
        uint64_t start_ns = bench_now_ns();
        units += load(server, start_ns + slice_ns);
        elapsed_ns += (double)(bench_now_ns() - start_ns);
        bench_pass_turn();
    }
    double used_ns = (double)(cpu_ns(server) - earlier_ns);
    if (server)
        bench_server_stop(server);

    values[0] = units * QUERN_SECOND / elapsed_ns;
    values[1] = used_ns / units;
    values[2] = 100 * used_ns / elapsed_ns;
}
