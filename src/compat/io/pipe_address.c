/* Where a pipe's name is in the file system: a socket, in the folder of the user's names. */
#include "compat/io/pipe.h"

#include "compat/sync/claim.h"
#include "posix/new_socket.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    PREFIX_LENGTH = sizeof "\\\\.\\pipe\\" - 1,
    MOST_NAME_CHARACTERS = 256
};

bool compat_is_pipe_name(const char *name) {
    for (size_t i = 0; name && i < PREFIX_LENGTH; i++) {
        int letter = name[i] == '/' ? '\\' : tolower((unsigned char)name[i]);
        if (letter != "\\\\.\\pipe\\"[i] && letter != "\\\\?\\pipe\\"[i])
            return false;
    }
    return name;
}

NTSTATUS compat_pipe_address(const char *name, struct sockaddr_un *address) {
    if (!name || !*name)
        return STATUS_OF(ERROR_PATH_NOT_FOUND);
    if (!compat_is_pipe_name(name) || !name[PREFIX_LENGTH])
        return STATUS_OF(ERROR_INVALID_NAME);
    char folded[4 * MOST_NAME_CHARACTERS];
    size_t characters = PREFIX_LENGTH, length = 0;
    for (const char *next = name + PREFIX_LENGTH; *next; next++) {
        characters += (*next & 0xC0) != 0x80;
        if (characters > MOST_NAME_CHARACTERS || length == sizeof folded - 1)
            return STATUS_OF(ERROR_FILENAME_EXCED_RANGE);
        folded[length++] = (char)(*next >= 'A' && *next <= 'Z' ? *next | 0x20
                                  : *next == '/'               ? '\\'
                                                               : *next);
    }
    folded[length] = '\0';
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    DWORD error = compat_name_path(compat_name_key(folded), address->sun_path);
    return error == 0 ? STATUS_SUCCESS : STATUS_OF(error);
}

/* A socket of the wrong type is told of the mismatch only if the name still has a server. */
static bool is_abandoned(const struct sockaddr_un *address) {
    int probe = posix_create_socket(AF_UNIX, SOCK_DGRAM);
    if (probe < 0)
        return false;
    bool refused = connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 &&
                   errno == ECONNREFUSED;
    close(probe);
    return refused;
}

/* The folder is locked, or two processes could each replace the socket of one that has died. */
NTSTATUS compat_pipe_listen(const struct sockaddr_un *address, quern_handle **listener) {
    struct sockaddr_un folder = *address;
    *strrchr(folder.sun_path, '/') = '\0';
    int lock = open(folder.sun_path, O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        return compat_from_errno(errno);
    while (flock(lock, LOCK_EX) < 0 && errno == EINTR) {
    }
    if (is_abandoned(address))
        unlink(address->sun_path);
    int status =
        quern_local_listen(quern_io_executor(quern_iocp_runtime()), address->sun_path, listener);
    flock(lock, LOCK_UN);
    close(lock);
    return status == QUERN_EADDRINUSE ? STATUS_ACCESS_DENIED : compat_from_quern(status);
}
