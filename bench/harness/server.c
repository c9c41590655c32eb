#include "server.h"

#include <netinet/tcp.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_socket(void) {
    return (int)bench_check_os(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
}

int bench_listen(struct sockaddr_in *address) {
    int listener = open_socket();
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof *address;
    bench_check_os(bind(listener, (struct sockaddr *)address, size), "bind");
    bench_check_os(getsockname(listener, (struct sockaddr *)address, &size), "getsockname");
    bench_check_os(listen(listener, SOMAXCONN), "listen");
    return listener;
}

int bench_connect(const struct sockaddr_in *address) {
    int stream = open_socket();
    int on = 1;
    struct linger reset = {.l_onoff = 1};
    bench_check_os(setsockopt(stream, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
    bench_check_os(setsockopt(stream, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "SO_LINGER");
    bench_check_os(connect(stream, (const struct sockaddr *)address, sizeof *address), "connect");
    return stream;
}

bench_server bench_server_start(bench_serve_fn *serve, const bench_trial *trial) {
    bench_server server;
    int listener = bench_listen(&server.address);
    server.process = bench_fork();
    if (server.process == 0) {
        bench_pin(BENCH_SERVER_CORE);
        serve(trial, listener);
        bench_fail("the server stopped serving");
    }
    close(listener);
    bench_pin(BENCH_LOAD_CORE);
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
