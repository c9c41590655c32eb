/* Linked into the programs under ThreadSanitizer. GCC 12's makes a thread's signal state in its
 * first blocking call, and loses a signal that comes meanwhile: just when a server has said that it
 * listens, and a test stops it. This makes that call before `main`. */
#include <time.h>

__attribute__((constructor)) static void make_signal_state(void) {
    nanosleep(&(struct timespec){0, 0}, NULL);
}
