#include "posix/shared_sigpipe.h"

#include "base/process_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#ifdef F_SETNOSIGPIPE

/* Held across the calls of fcntl, which do not block, so that the flag and the list agree. */
static struct process_lock writes_lock;
static struct shared_write *writes;

void shared_write_begin(struct shared_write *write, int descriptor) {
    int error = errno;
    struct stat facts = {0};
    fstat(descriptor, &facts);
    if (process_lock(&writes_lock))
        writes = NULL;
    *write = (struct shared_write){writes, descriptor, facts.st_dev, facts.st_ino, false};
    writes = write;
    write->restores =
        fcntl(descriptor, F_GETNOSIGPIPE, 0) == 0 && fcntl(descriptor, F_SETNOSIGPIPE, 1) == 0;
    process_unlock(&writes_lock);
    errno = error;
}

void shared_write_end(struct shared_write *write) {
    int error = errno;
    process_lock(&writes_lock);
    struct shared_write **link = &writes;
    while (*link != write)
        link = &(*link)->next;
    *link = write->next;
    /* One that has a duty of its own found the flag off, so it has another open file. */
    struct shared_write *heir = writes;
    while (heir && (heir->restores || heir->device != write->device || heir->inode != write->inode))
        heir = heir->next;
    if (heir)
        heir->restores = write->restores;
    else if (write->restores)
        fcntl(write->descriptor, F_SETNOSIGPIPE, 0);
    process_unlock(&writes_lock);
    errno = error;
}

#else

void shared_write_begin(struct shared_write *write, int descriptor) {
    (void)write;
    (void)descriptor;
}

void shared_write_end(struct shared_write *write) {
    (void)write;
}

#endif
