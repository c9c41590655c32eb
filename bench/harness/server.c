#include "server.h"

#include <netinet/tcp.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_socket(int type) {
    return (int)bench_check_os(socket(AF_INET, type | SOCK_CLOEXEC, 0), "socket");
}

static int open_bound(int type, struct sockaddr_in *address) {
    int bound = open_socket(type);
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof *address;
    bench_check_os(bind(bound, (struct sockaddr *)address, size), "bind");
    bench_check_os(getsockname(bound, (struct sockaddr *)address, &size), "getsockname");
    return bound;
}

int bench_listen(struct sockaddr_in *address) {
    int listener = open_bound(SOCK_STREAM, address);
    bench_check_os(listen(listener, SOMAXCONN), "listen");
    return listener;
}

int bench_connect(const struct sockaddr_in *address) {
    return bench_connect_from(0, address);
}

int bench_connect_from(uint32_t source, const struct sockaddr_in *address) {
    int stream = open_socket(SOCK_STREAM);
    int on = 1;
    if (source != 0) {
        struct sockaddr_in local = {.sin_family = AF_INET,
                                    .sin_addr = {htonl(INADDR_LOOPBACK + source)}};
        bench_check_os(setsockopt(stream, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on),
                       "IP_BIND_ADDRESS_NO_PORT");
        bench_check_os(bind(stream, (struct sockaddr *)&local, sizeof local), "bind");
    }
    struct linger reset = {.l_onoff = 1};
    bench_check_os(setsockopt(stream, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
    bench_check_os(setsockopt(stream, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "SO_LINGER");
    bench_check_os(connect(stream, (const struct sockaddr *)address, sizeof *address), "connect");
    return stream;
}

static pid_t start(bench_serve_fn *serve, const bench_trial *trial, int served) {
    pid_t process = bench_fork();
    if (process == 0) {
        bench_pin(BENCH_SERVER_CORE);
        serve(trial, served);
        bench_fail("the server stopped serving");
    }
    close(served);
    bench_pin(BENCH_LOAD_CORE);
    return process;
}

bench_server bench_server_start(bench_serve_fn *serve, const bench_trial *trial) {
    bench_server server;
    server.process = start(serve, trial, bench_listen(&server.address));
    return server;
}

bench_server bench_server_start_udp(bench_serve_fn *serve, const bench_trial *trial) {
    bench_server server;
    server.process = start(serve, trial, open_bound(SOCK_DGRAM, &server.address));
    return server;
}

uint64_t bench_server_cpu_ns(const bench_server *server) {
    bench_sleep(2 * QUERN_MILLISECOND);
    return bench_cpu_ns(server->process);
}

void bench_server_stop(const bench_server *server) {
    int status;
    bench_check_os(kill(server->process, SIGKILL), "kill");
    bench_check_os(waitpid(server->process, &status, 0), "waitpid");
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
        bench_fail("the server ended before the trial did");
}
