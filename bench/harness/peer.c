#include "peer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noreturn)) static void become(const char *program, long argument) {
    char path[PATH_MAX], text[24];
    snprintf(path, sizeof path, "%s/%s", BENCH_PEERS_PATH, program);
    snprintf(text, sizeof text, "%ld", argument);
    execl(path, path, text, NULL);
    bench_fail("%s, which scripts/bench builds: %s", path, strerror(errno));
}

void peer_serve(const char *program, long argument, int socket) {
    bench_check_os(dup2(socket, STDIN_FILENO), "dup2");
    become(program, argument);
}

void peer_measure(const char *program, long argument, double *values) {
    int ends[2], status;
    bench_check_os(pipe2(ends, O_CLOEXEC), "pipe2");
    pid_t process = bench_fork();
    if (process == 0) {
        bench_check_os(dup2(ends[1], STDOUT_FILENO), "dup2");
        become(program, argument);
    }
    close(ends[1]);
    bench_check_os(waitpid(process, &status, 0), "waitpid");
    char line[512] = "";
    if (status != 0 || read(ends[0], line, sizeof line - 1) <= 0)
        bench_fail("%s gave no figures", program);
    close(ends[0]);
    char *next = line;
    for (size_t i = 0; i < BENCH_MAX_METRICS; i++)
        values[i] = strtod(next, &next);
}
