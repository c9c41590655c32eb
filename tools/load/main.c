/* quern-load: loads an echo server, verifies its replies, and reports throughput and latency. */
#include "common/descriptors.h"
#include "common/flags.h"
#include "common/program.h"
#include "common/tls.h"
#include "pattern.h"
#include "report.h"
#include "traffic.h"

#include <stdlib.h>

static const char name[] = "quern-load";

/* The standard streams, and what any runtime opens for itself. */
enum {
    OTHER_DESCRIPTORS = 16
};

static bool has_descriptors(uint64_t connections) {
    unsigned long long limit = descriptors_raise_limit();
    unsigned long long needed = connections + OTHER_DESCRIPTORS;
    return needed <= limit ||
           program_complain(name,
                            "%llu connections need %llu open files, but the limit is %llu; "
                            "lower --connections or raise the hard limit (ulimit -Hn)",
                            (unsigned long long)connections, needed, limit);
}

static bool find_server(const char *host, uint16_t port, struct addresses *server) {
    const char *problem = resolve(host, port, server);
    return problem == NULL || program_complain(name, "cannot resolve '%s': %s", host, problem);
}

static bool report(const struct plan *plan, const struct outcome *outcome, bool json) {
    if (outcome->latency_ns.count == 0)
        return program_complain(name, "interrupted before any request was measured");
    (json ? report_json : report_text)(plan, outcome);
    if (!program_close_output(name))
        return false;
    return outcome->complete ||
           program_complain(name, "interrupted: the report is of the requests answered so far");
}

int main(int argc, char **argv) {
    struct plan plan = {.connections = 64, .size = 64, .seconds = 5, .timeout = 10};
    quern_config config = {.buffer_size = PATTERN_SPAN};
    const char *host = NULL;
    uint64_t port = 0;
    uint64_t workers = 0;
    bool json = false;
    bool tls = false;
    const char *ca_file = NULL;
    const struct flag flags[] = {
        {"HOST", NULL, "the server's name or address", .text = &host},
        {"PORT", NULL, "the server's port", .whole = &port, .least = 1, .most = UINT16_MAX},
        {"--connections", "N", "how many connections (default: 64)", .whole = &plan.connections,
         .least = 1, .most = 1e6},
        {"--seconds", "S", "for how long to make requests (default: 5)", .number = &plan.seconds,
         .least = 0.001, .most = 1e6},
        {"--size", "B", "bytes in a request, such as 100, 4K or 16M (default: 64)",
         .bytes = &plan.size, .least = 1, .most = 1 << 30},
        {"--rate", "R", "requests a second in all, whether or not replies have come",
         .number = &plan.rate, .least = 0.001, .most = 1e9},
        {"--json", NULL, "print the report as one JSON object", .on = &json},
        {"--timeout", "S", "fail if the server is silent for so long (default: 10)",
         .number = &plan.timeout, .least = 0.001, .most = 1e6},
        {"--workers", "N", "how many threads make the load (default: one for each CPU)",
         .whole = &workers, .least = 1, .most = 1024},
        {"--backend", "NAME", "the I/O backend (default: QUERN_BACKEND, or the best that works)",
         .text = &config.backend},
        {"--tls", NULL, "use TLS, and verify the server's certificate for HOST", .on = &tls},
        {"--ca", "FILE", "use TLS, trusting these certificates in place of the system's",
         .text = &ca_file},
        {0}};
    flags_parse(name,
                "Loads a TCP echo server, verifies every byte that comes back, and reports\n"
                "throughput and latency. Without --rate, each connection makes its next request\n"
                "when the last is answered. With it, latency counts from when a request was due.",
                flags, argc, argv);
    config.workers = (uint32_t)workers;
    if (!has_descriptors(plan.connections) || !find_server(host, (uint16_t)port, &plan.server))
        return EXIT_FAILURE;
    if (tls || ca_file != NULL)
        plan.layer = tls_client_layer(name, host, ca_file);

    static struct outcome outcome;
    if (traffic_run(program_start(name, &config), &plan, &outcome) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    return report(&plan, &outcome, json) ? EXIT_SUCCESS : EXIT_FAILURE;
}
