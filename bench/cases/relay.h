/* The proxies of the relay cases. Each connects its clients to `relay_target`. */
#ifndef BENCH_RELAY_H
#define BENCH_RELAY_H

#include "server.h"

extern struct sockaddr_in relay_target;

void relay_serve_quern(const bench_trial *trial, int listener);
void relay_serve_libuv(const bench_trial *trial, int listener);
void relay_serve_haproxy(const bench_trial *trial, int listener);
/* Only splices from the clients to the target, and never closes. */
void relay_serve_bare(const bench_trial *trial, int listener);

#define RELAY_HAPROXY_PATH "/usr/sbin/haproxy"

#endif
