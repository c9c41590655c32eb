/* What the runtime asks of the OS besides I/O. Each OS folder implements it. */
#ifndef BASE_SYSTEM_H
#define BASE_SYSTEM_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* How many CPUs the process may keep busy; at least 1. */
uint32_t system_cpu_count(void);

/* Gives the processor to another thread. */
void system_yield(void);

/* Sleeps for about this long, also when that is less than the OS's usual tick. */
void system_sleep(uint64_t duration_ns);

/* Asks the OS to run the calling thread promptly when it wakes, in short turns. Best effort. */
void system_prefer_latency(void);

/* Has every thread of the process pass a full memory barrier. The first says whether the second is
 * on offer, and is quickest while the process has one thread. The second says whether it worked. */
bool system_barrier_prepare(void);
bool system_barrier(void);

/* Whether the process has privileges that whoever set its environment may lack. */
bool system_is_privileged(void);

/* Writes the path of the program or library that holds the code at `address`, and gives the address
 * that a symbolizer knows it by in that file. Returns false if there is none. */
bool system_locate_code(uintptr_t address, char *path, size_t size, uintptr_t *in_file);

/* Has `run(argument)` called as the calling thread exits, in place of any earlier request. Every
 * caller passes the same function. Returns false if the OS is out of room. */
bool system_at_thread_exit(void (*run)(void *argument), void *argument);

size_t system_page_size(void);

/* Lets the OS take these whole pages away. They stay usable, with any contents. Best effort. */
void system_discard_pages(void *pages, size_t size);

/* The same, but the pages are either zero when it returns, or left as they were. */
void system_zero_pages(void *pages, size_t size);

/* Lets one thread watch another. */
struct thread_probe {
    intptr_t clock;
    intptr_t id;
};

/* Opens a probe of the calling thread. That thread closes it. */
void system_probe_open(struct thread_probe *probe);
void system_probe_close(struct thread_probe *probe);

/* The processor time that the thread has used. */
uint64_t system_probe_cpu_ns(const struct thread_probe *probe);

/* 1 if the thread is known to be running, or waiting only for a CPU, and otherwise 0. Negative if
 * the OS could not be asked just now. */
int system_probe_is_runnable(const struct thread_probe *probe);

/* Changes in the child of a fork, once system_watch_forks() has been called. */
extern unsigned system_fork_generation;
int system_watch_forks(void);

#endif
