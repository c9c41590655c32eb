/* Calls that the linker sends here, and not straight to libc. */
#include "base/compiler.h"
#include "internal.h"

#include <sys/types.h>

int __wrap_close(int descriptor);
pid_t __wrap_fork(void);
pid_t __real_fork(void);

/* Solaris's close() also acts on requests and associations. */
int __wrap_close(int descriptor) {
    aio_note_close(descriptor);
    port_note_close(descriptor);
    return __real_close(descriptor);
}

/* ThreadSanitizer lets no child of a threaded process start a thread. */
pid_t __wrap_fork(void) {
#ifdef THREAD_SANITIZER
    aio_retire_if_idle();
#endif
    return __real_fork();
}
