/* services/child.h for Windows, through libuv. It holds the process's handle, so no other process
 * can be taken for the child. */
#include "services/child.h"

#include "base/status.h"

static void note_exit(uv_process_t *handle, int64_t code, int number) {
    struct child *child = QUERN_CONTAINER_OF(handle, struct child, handle.process);
    child->ended(child, 0, (quern_exit){number != 0 ? -1 : code, number});
}

int child_start(struct child *child, uv_loop_t *loop, const struct child_options *options) {
    const quern_process_config *config = options->config;
    uv_stdio_container_t stdio[CHILD_STREAM_COUNT] = {0};
    for (int i = 0; i < CHILD_STREAM_COUNT; i++) {
        stdio[i].flags = options->descriptors[i] == CHILD_NULL_DEVICE ? UV_IGNORE : UV_INHERIT_FD;
        stdio[i].data.fd = options->descriptors[i];
    }
    uv_process_options_t request = {.exit_cb = note_exit,
                                    .file = config->arguments[0],
                                    .args = (char **)config->arguments,
                                    .env = (char **)config->environment,
                                    .cwd = config->directory,
                                    .stdio_count = CHILD_STREAM_COUNT,
                                    .stdio = stdio};
    int error = uv_spawn(loop, &child->handle.process, &request);
    child->id = child->handle.process.pid;
    return error == UV_E2BIG ? QUERN_EMSGSIZE : status_from_uv(error);
}

int child_signal(struct child *child, int number) {
    return status_from_uv(uv_process_kill(&child->handle.process, number));
}

/* Windows has no zombies. */
void child_detach(struct child *child) {
    (void)child;
}

/* libuv owns all that there is. */
void child_release(struct child *child) {
    (void)child;
}
