/* base/process_state.h for Windows, where threads have no signal masks, and the OS's handles do not
 * share numbers with the standard descriptors. */
#include "base/process_state.h"

int process_state_create_thread(uv_thread_t *thread, const uv_thread_options_t *options,
                                uv_thread_cb run, void *argument) {
    return uv_thread_create_ex(thread, options, run, argument);
}

void process_state_unblock_after_fork(void) {
}

void process_state_fill_standard_descriptors(void) {
}
