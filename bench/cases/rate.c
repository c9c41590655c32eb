#include "rate.h"

#define SLICE_NS (20 * QUERN_MILLISECOND)

enum {
    SLICES = 20
};

void rate_measure(const bench_server *server, rate_load_fn *load, double *values) {
    load(server, bench_now_ns() + SLICE_NS);
    bench_pass_turn();

    double units = 0;
    double elapsed_ns = 0;
    uint64_t cpu_ns = bench_server_cpu_ns(server);
    for (int slice = 0; slice < SLICES; slice++) {
        uint64_t start_ns = bench_now_ns();
        units += load(server, start_ns + SLICE_NS);
        elapsed_ns += (double)(bench_now_ns() - start_ns);
        bench_pass_turn();
    }
    double used_ns = (double)(bench_server_cpu_ns(server) - cpu_ns);
    bench_server_stop(server);

    values[0] = units * QUERN_SECOND / elapsed_ns;
    values[1] = used_ns / units;
    values[2] = 100 * used_ns / elapsed_ns;
}
