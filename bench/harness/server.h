/* Servers in a process of their own, so that its CPU time and memory are theirs alone. */
#ifndef BENCH_SERVER_H
#define BENCH_SERVER_H

#include "bench.h"

#include <netinet/in.h>

QUERN_BEGIN_DECLS

/* Serves until it is killed, on a socket that already listens. It starts on the server core. */
typedef void bench_serve_fn(const bench_trial *trial, int listener);

typedef struct bench_server {
    pid_t process;
    struct sockaddr_in address;
} bench_server;

/* A TCP listener on a free port of 127.0.0.1. */
int bench_listen(struct sockaddr_in *address);

/* A blocking connection with TCP_NODELAY. Closing it resets it, leaving no port in TIME_WAIT. */
int bench_connect(const struct sockaddr_in *address);

/* The same, from the loopback address that is `source` past 127.0.0.1. Once one address has about
 * 14,000 connections, the kernel takes long to find each a port. */
int bench_connect_from(uint32_t source, const struct sockaddr_in *address);

/* Starts `serve`, and moves the caller, which must have no other threads, to the load core. */
bench_server bench_server_start(bench_serve_fn *serve, const bench_trial *trial);

/* The same, on a UDP socket. */
bench_server bench_server_start_udp(bench_serve_fn *serve, const bench_trial *trial);

/* The server's CPU time, once it has had a moment to go to sleep, which makes the figure exact. */
uint64_t bench_server_cpu_ns(const bench_server *server);

/* Kills the server, and fails if it had already ended. */
void bench_server_stop(const bench_server *server);

QUERN_END_DECLS

#endif
