#include "posix/shared_output.h"

#include "base/slices.h"
#include "posix/calls.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    MOST_BYTES_IN_PIECES = 32 * 1024
};

/* A terminal that is writable may have room for only one byte, and takes no flag. But a second open
 * file has a mode of its own. Opening any terminal but the slave of a pseudo-terminal has effects:
 * it raises a serial line's DTR, or makes a new pair. Returns -1 if there is none. */
static int open_non_blocking_terminal(int descriptor) {
#ifdef SLAVE_TERMINAL_FOLDER
    char name[64];
    size_t length = strlen(SLAVE_TERMINAL_FOLDER);
    if (ttyname_r(descriptor, name, sizeof name) == 0 &&
        strncmp(name, SLAVE_TERMINAL_FOLDER, length) == 0 && strcmp(name + length, "ptmx") != 0)
        return open(name,
                    (fcntl(descriptor, F_GETFL) & O_ACCMODE) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
#endif
    (void)descriptor;
    return -1;
}

static bool has_room(int descriptor, size_t written) {
#ifdef NAMED_FIFO_NEEDS_SELECT
    /* The backend has found it ready, perhaps in a way that poll() never confirms. */
    if (written == 0)
        return true;
#endif
    (void)written;
    return poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, 0) == 1;
}

/* A pipe or socket that is writable takes PIPE_BUF bytes, unless another writer comes between. */
static ssize_t write_in_pieces(const struct request *request) {
    int descriptor = posix_descriptor(request);
    char data[MOST_BYTES_IN_PIECES];
    size_t size = slices_join(data, sizeof data, request->slices, request->slice_count);
    size_t written = 0;
    while (written < size && has_room(descriptor, written)) {
        ssize_t count = write(descriptor, data + written, SMALLER(size - written, PIPE_BUF));
        if (count <= 0)
            return written != 0 ? (ssize_t)written : count;
        written += (size_t)count;
    }
    errno = EAGAIN;
    return written != 0 ? (ssize_t)written : -1;
}

ssize_t shared_output_write(const struct request *request) {
    ssize_t count = WRITE_WITHOUT_WAITING(posix_descriptor(request), posix_vectors(request),
                                          posix_vector_count(request));
    if (count >= 0 || errno != EOPNOTSUPP)
        return count;
    int terminal = open_non_blocking_terminal(posix_descriptor(request));
    if (terminal < 0)
        return write_in_pieces(request);
    count = writev(terminal, posix_vectors(request), posix_vector_count(request));
    int error = errno;
    close(terminal);
    errno = error;
    return count;
}
