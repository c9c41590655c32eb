/* Where a pipe's name is in the file system: a socket, named by a hash, in a folder of the user's.
 * The folder does not depend on the environment, which may differ between server and client. */
#include "compat/io/pipe.h"

#include "posix/new_socket.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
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

/* Another user who made the folder first could pose as any server, so that is refused. */
static NTSTATUS find_folder(char *path, size_t size) {
    struct stat facts;
    snprintf(path, size, "/tmp/quern-pipes-%ju", (uintmax_t)geteuid());
    if ((mkdir(path, S_IRWXU) < 0 && errno != EEXIST) || lstat(path, &facts) < 0)
        return compat_from_errno(errno);
    bool is_private = S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
                      !(facts.st_mode & (S_IRWXG | S_IRWXO));
    return is_private ? STATUS_SUCCESS : STATUS_ACCESS_DENIED;
}

NTSTATUS compat_pipe_address(const char *name, struct sockaddr_un *address) {
    if (!name || !*name)
        return STATUS_OF(ERROR_PATH_NOT_FOUND);
    if (!compat_is_pipe_name(name) || !name[PREFIX_LENGTH])
        return STATUS_OF(ERROR_INVALID_NAME);
    uint64_t hash = 0xCBF29CE484222325u; /* FNV-1a. */
    size_t characters = PREFIX_LENGTH;
    for (const unsigned char *next = (const unsigned char *)name + PREFIX_LENGTH; *next; next++) {
        unsigned byte = *next >= 'A' && *next <= 'Z' ? *next | 0x20u : *next == '/' ? '\\' : *next;
        hash = (hash ^ byte) * 0x100000001B3u;
        if ((characters += (byte & 0xC0) != 0x80) > MOST_NAME_CHARACTERS)
            return STATUS_OF(ERROR_FILENAME_EXCED_RANGE);
    }
    char folder[48];
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    NTSTATUS status = find_folder(folder, sizeof folder);
    snprintf(address->sun_path, sizeof address->sun_path, "%s/%016" PRIx64, folder, hash);
    return status;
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
