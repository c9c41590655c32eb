/* Unix sockets, and copies of descriptors. */
#include "base/memory.h"
#include "posix/calls.h"
#include "posix/new_socket.h"
#include "sockets/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* The file that binding a listener created. The open socket keeps its inode in use, so no other
 * file can have that number. */
struct local_name {
    struct local_name *next;
    int socket;
    bool is_kept;
    dev_t device;
    ino_t inode;
    /* Either path can stop leading to the file: the given one if the program changes directory,
     * and the absolute one if it gives up privileges. */
    struct sockaddr_un given;
    char absolute[];
};

static int remember_name(struct backend *backend, int socket, const struct sockaddr_un *address) {
    struct stat facts;
    char absolute[PATH_MAX];
    if (lstat(address->sun_path, &facts) < 0)
        return posix_status(errno);
    if (!realpath(address->sun_path, absolute))
        absolute[0] = '\0';
    size_t size = strlen(absolute) + 1;
    struct local_name *name = memory_allocate(backend->allocator, sizeof *name + size);
    if (!name)
        return QUERN_ENOMEM;
    name->socket = socket;
    name->is_kept = false;
    name->device = facts.st_dev;
    name->inode = facts.st_ino;
    name->given = *address;
    memcpy(name->absolute, absolute, size);
    spin_lock(&backend->local_names_lock);
    name->next = backend->local_names;
    backend->local_names = name;
    spin_unlock(&backend->local_names_lock);
    return 0;
}

static bool unlink_if_same(const char *path, const struct local_name *name) {
    struct stat facts;
    return lstat(path, &facts) == 0 && facts.st_dev == name->device &&
           facts.st_ino == name->inode && unlink(path) == 0;
}

/* With the lock held. */
static struct local_name **find_name(struct backend *backend, const struct endpoint *endpoint) {
    struct local_name **link = &backend->local_names;
    while ((*link)->socket != endpoint->native)
        link = &(*link)->next;
    return link;
}

void posix_keep_name(struct backend *backend, const struct endpoint *endpoint) {
    spin_lock(&backend->local_names_lock);
    (*find_name(backend, endpoint))->is_kept = true;
    spin_unlock(&backend->local_names_lock);
}

void posix_remove_name(struct backend *backend, const struct endpoint *endpoint) {
    spin_lock(&backend->local_names_lock);
    struct local_name **link = find_name(backend, endpoint);
    struct local_name *name = *link;
    *link = name->next;
    spin_unlock(&backend->local_names_lock);
    if (!name->is_kept && !unlink_if_same(name->given.sun_path, name))
        unlink_if_same(name->absolute, name);
    memory_release(backend->allocator, name);
}

static int listen_at(struct backend *backend, int socket, const struct sockaddr_un *address,
                     uint32_t backlog) {
    if (bind(socket, (const struct sockaddr *)address, sizeof *address) < 0)
        return posix_status(errno);
    int status = listen(socket, socket_backlog_argument(backlog)) < 0
                     ? posix_status(errno)
                     : remember_name(backend, socket, address);
    if (status < 0)
        unlink(address->sun_path);
    return status;
}

/* A program may remove a name that refuses connections, so that status must mean that the server
 * has gone. But every system refuses between a server's bind and its listen, and all but Linux do
 * while the backlog is full. A socket of the wrong type tells these apart, unseen by the server:
 * it is told of the mismatch only if the name still has a socket. */
static int explain_refusal(const struct sockaddr_un *address) {
    int probe = posix_create_socket(AF_UNIX, SOCK_DGRAM);
    if (probe < 0)
        return posix_status(errno);
    bool is_alive = connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 &&
                    errno == EPROTOTYPE;
    close(probe);
    return is_alive ? QUERN_EAGAIN : QUERN_ECONNREFUSED;
}

int posix_open_local(struct backend *backend, const char *path, const quern_socket_config *config,
                     struct endpoint *endpoint) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return QUERN_ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));
    int socket = posix_create_socket(AF_UNIX, SOCK_STREAM);
    if (socket < 0)
        return posix_status(errno);

    int status = socket_apply_config(socket, config, NULL);
    if (status < 0) {
        close(socket);
        return status;
    }
    if (endpoint->kind == ENDPOINT_LISTENER)
        status = listen_at(backend, socket, &address, config->backlog);
    else if (connect(socket, (struct sockaddr *)&address, sizeof address) < 0)
        status = posix_status(errno);
    if (status < 0) {
        close(socket);
        return status == QUERN_ECONNREFUSED ? explain_refusal(&address) : status;
    }
    endpoint->native = socket;
    endpoint->traits |= endpoint->kind == ENDPOINT_LISTENER ? TRAIT_OWNS_NAME : 0;
    return 0;
}

int posix_copy_descriptor(struct backend *backend, int descriptor, struct endpoint *endpoint) {
    (void)backend;
    struct stat facts;
    int copy = fstat(descriptor, &facts) < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
    if (copy < 0)
        return posix_status(errno);
    if (!S_ISFIFO(facts.st_mode) && !S_ISSOCK(facts.st_mode) && !isatty(copy))
        endpoint->traits |= TRAIT_ALWAYS_READY;
#ifdef F_SETNOSIGPIPE
    /* A shared descriptor gets this only while it is written to; see shared_sigpipe.h. */
    if (!(endpoint->traits & TRAIT_BLOCKING))
        fcntl(copy, F_SETNOSIGPIPE, 1);
#endif
    endpoint->native = copy;
    return 0;
}
