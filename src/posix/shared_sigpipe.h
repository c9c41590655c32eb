/* Turning SIGPIPE off while writing to a descriptor that other programs share.
 *
 * macOS sends the signal to the process, so blocking it in the writing thread is not enough, and
 * only F_SETNOSIGPIPE prevents it. That flag belongs to the open file: left on, it would keep the
 * program's own printf, and other processes in a pipeline, from being ended by a closed pipe. So it
 * is on only during Quern's writes.
 *
 * Writes to one pipe can overlap, as standard output and standard error often are the same. The one
 * that turned the flag on passes the duty to turn it off to another that is still writing. */
#ifndef POSIX_SHARED_SIGPIPE_H
#define POSIX_SHARED_SIGPIPE_H

#include <stdbool.h>
#include <sys/types.h>

struct shared_write {
    struct shared_write *next;
    int descriptor;
    dev_t device;
    ino_t inode;
    bool restores; /* It must turn the signal on again. */
};

/* `write` stays valid until its end. Neither call changes errno. On a system without the flag they
 * do nothing. */
void shared_write_begin(struct shared_write *write, int descriptor);
void shared_write_end(struct shared_write *write);

#endif
