/* State that Quern shares with the whole program: signal masks, and the standard descriptors. Each
 * OS folder implements it. */
#ifndef BASE_PROCESS_STATE_H
#define BASE_PROCESS_STATE_H

#include <uv.h>

/* uv_thread_create_ex(), for a thread that takes none of the signals that are sent to the process.
 * Returns libuv's error. */
int process_state_create_thread(uv_thread_t *thread, const uv_thread_options_t *options,
                                uv_thread_cb run, void *argument);

/* The calling thread was made by the function above, and will run the program's code. If that code
 * forks, the child gets its signals back. */
void process_state_unblock_after_fork(void);

/* Puts a placeholder on each of descriptors 0 to 2 that is closed. Otherwise one of Quern's own
 * would take the number: the program's output would go there, and libuv aborts when it closes one.
 * Reading or writing a placeholder fails, as it did while the descriptor was closed. */
void process_state_fill_standard_descriptors(void);

#endif
