/* What the simulator's tests share. There is one thread, so callbacks may assert. */
#ifndef TESTS_SIM_SUPPORT_H
#define TESTS_SIM_SUPPORT_H

#include <quern.h>

#include <stdlib.h>
#include <string.h>

#include "../support/cmocka_compat.h"

extern quern_sim *sim;

void begin(uint64_t seed, quern_sim_faults faults);

/* A teardown. It frees the runtimes that are left too. */
int end(void **state);
#define SIM_TEST(name) cmocka_unit_test_teardown(name, end)

/* The pool of a new runtime. */
quern_executor *start_host(unsigned host);

/* The same, with an allocator that counts its blocks. */
quern_executor *start_counted_host(unsigned host);
extern size_t live_blocks;

quern_address address_of(const char *host, long port);
uint64_t number_from_environment(const char *name, uint64_t otherwise);

/* Each AWAIT starts `op` with `note_done`, runs until it completes, and gives its status. */
extern quern_op op;
void note_done(quern_op *done);
int await_started(int started);
#define AWAIT(start, ...) await_started(start(&op, __VA_ARGS__, note_done))

/* Sends back what each client sends, until the runtime is destroyed. */
void serve_echo(quern_executor *pool, const quern_socket_config *config);
#define ECHO_PORT 7

/* Connections that the echo server has open. */
extern size_t echo_connections;

#endif
