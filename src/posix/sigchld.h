/* Quern does not handle SIGCHLD. These keep it from losing an exit code or disturbing the program.
 */
#ifndef POSIX_SIGCHLD_H
#define POSIX_SIGCHLD_H

/* The system discards the exit codes of a process that ignores SIGCHLD, which it may merely have
 * inherited. From before a child starts until it has been collected, these put the default action
 * in its place. Any thread. */
void sigchld_keep_exit_codes(void);
void sigchld_release_exit_codes(void);

/* For as long as the calling thread is the parent of a child, these have the system drop a SIGCHLD
 * that the program has no use for. */
void sigchld_begin_parenting(void);
void sigchld_end_parenting(void);

#endif
