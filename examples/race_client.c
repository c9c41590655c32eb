#include <quern.h>
#include <stdio.h>
#include <stdlib.h>

struct replica {
    char **host_and_port, reply[256];
};

static int ask(void *argument) {
    struct replica *to = argument;
    quern_op op = {0};
    if (QUERN_AWAIT(quern_connect_by_name, &op, quern_current_executor(), to->host_and_port[0],
                    strtol(to->host_and_port[1], NULL, 10), NULL) < 0)
        return op.status;
    if (QUERN_AWAIT(quern_send, &op, op.opened, "hello\n", 6) == 0)
        QUERN_AWAIT(quern_receive_until, &op, op.handle, "\n", to->reply, sizeof to->reply - 1);
    quern_discard(op.handle);
    return op.status < 0 ? op.status : op.bytes == 0 ? QUERN_EEOF : 0;
}

static int race(void *argv) { /* Two tries, and 5 s for both. */
    struct replica replicas[] = {{(char **)argv + 1, ""}, {(char **)argv + 3, ""}};
    quern_op asks[2] = {{0}};
    int status = quern_scope_enter(&(quern_scope_config){.timeout_ns = 5 * QUERN_SECOND});
    for (int tries = status < 0 ? 0 : 2; tries > 0; tries--) {
        for (int i = 0; i < 2; i++)
            QUERN_START(quern_fiber_run, &asks[i], quern_current_executor(), ask, &replicas[i]);
        status = quern_race_for_success((quern_op *[]){&asks[0], &asks[1]}, 2);
        if (status >= 0) /* The winner's index. */
            return fputs(replicas[status].reply, stdout) < 0 || fflush(stdout) ? QUERN_EIO : 0;
    }
    return status;
}

int main(int argc, char **argv) {
    int status = argc == 5 ? quern_main(NULL, race, argv) : QUERN_EINVAL;
    if (status < 0)
        fprintf(stderr, "race_client HOST PORT HOST PORT: %s\n", quern_strerror(status));
    return status < 0;
}
