/* Loaded into a program with LD_PRELOAD. Its first accepts fail, as when a security module refuses
 * them; a bind to the README's port goes to QUERN_TEST_PORT instead; and syncing a file sends it
 * the signal QUERN_TEST_SIGNAL. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FAILURES = 3,
    README_PORT = 7000
};

/* These have other names in C, since C libraries declare the real ones with differing types. */
int failing_accept(int listener, void *address, socklen_t *size, int flags) __asm__("accept4");
int failing_basic_accept(int listener, void *address, socklen_t *size) __asm__("accept");
int moving_bind(int socket, const void *address, socklen_t size) __asm__("bind");
int interrupted_sync(int file) __asm__("fdatasync");

int failing_accept(int listener, void *address, socklen_t *size, int flags) {
    static atomic_int calls;
    if (atomic_fetch_add(&calls, 1) < FAILURES) {
        errno = EPERM;
        return -1;
    }
    int (*real)(int, void *, socklen_t *, int);
    *(void **)&real = dlsym(RTLD_NEXT, "accept4");
    return real(listener, address, size, flags);
}

int failing_basic_accept(int listener, void *address, socklen_t *size) {
    return failing_accept(listener, address, size, 0);
}

int moving_bind(int socket, const void *address, socklen_t size) {
    struct sockaddr_in moved;
    const char *port = getenv("QUERN_TEST_PORT");
    if (port != NULL && size == sizeof moved) {
        memcpy(&moved, address, size);
        if (moved.sin_port == htons(README_PORT))
            moved.sin_port = htons((uint16_t)strtol(port, NULL, 10));
        address = &moved;
    }
    int (*real)(int, const void *, socklen_t);
    *(void **)&real = dlsym(RTLD_NEXT, "bind");
    return real(socket, address, size);
}

int interrupted_sync(int file) {
    const char *number = getenv("QUERN_TEST_SIGNAL");
    if (number != NULL)
        kill(getpid(), (int)strtol(number, NULL, 10));
    return fsync(file);
}
