/* Linked into a ported program that cuts pointers to 32 bits, so that they lose nothing.
 *
 * The program is linked at a fixed low address. Before its constructors run, every free address
 * from 2 GiB up is reserved, so the heap and the stacks of threads can only come from below. main
 * runs on such a stack too. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#define LIMIT ((uintptr_t)1 << 31)

enum {
    PAGE_BYTES = 4096,
    THREAD_STACK_BYTES = 1 << 20, /* As on Windows. */
    MAIN_STACK_BYTES = 8 << 20
};

static struct {
    int count;
    char **arguments, **environment;
} start;

int __real_main(int count, char **arguments, char **environment); /* NOLINT */
int __wrap_main(int count, char **arguments, char **environment); /* NOLINT */

/* The first stack cannot grow once its surroundings are taken, and constructors still need it. */
__attribute__((noinline)) static void grow_stack(void) {
    volatile char room[THREAD_STACK_BYTES];
    for (size_t left = sizeof room; left > 0; left -= PAGE_BYTES)
        room[left - 1] = 0;
}

/* The kernel gives out the highest gap that fits. */
__attribute__((constructor(101))) static void reserve_high_addresses(void) {
    grow_stack();
    for (size_t size = SIZE_MAX / 2 + 1; size >= PAGE_BYTES;) {
        char *gap = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        uintptr_t address = (uintptr_t)gap;
        if (gap != MAP_FAILED && address < LIMIT)
            munmap(gap, size < LIMIT - address ? size : LIMIT - address);
        if (gap == MAP_FAILED || address < LIMIT)
            size /= 2;
    }
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 4); /* Each takes 64 MiB of addresses. */
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
#endif
}

static void run_main(void) {
    exit(__real_main(start.count, start.arguments, start.environment));
}

/* Returns only if it fails. musl has no makecontext, so the common processors do without it. The
 * null return address and frame pointer end a backtrace. */
static void run_main_on(char *stack) {
#if defined(__x86_64__)
    __asm__ volatile("movq %0, %%rsp\n\t"
                     "pushq $0\n\t"
                     "xorl %%ebp, %%ebp\n\t"
                     "jmpq *%1"
                     :
                     : "D"(stack + MAIN_STACK_BYTES), "S"(run_main)
                     : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("mov sp, %0\n\t"
                     "mov x16, %1\n\t"
                     "mov x29, xzr\n\t"
                     "mov x30, xzr\n\t"
                     "br x16"
                     :
                     : "r"(stack + MAIN_STACK_BYTES), "r"(run_main)
                     : "x16", "memory");
#else
    static ucontext_t context;
    if (getcontext(&context) != 0)
        return;
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = MAIN_STACK_BYTES};
    makecontext(&context, run_main, 0);
    setcontext(&context);
#endif
}

int __wrap_main(int count, char **arguments, char **environment) { /* NOLINT */
    char *stack =
        mmap(NULL, MAIN_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack != MAP_FAILED && (uintptr_t)stack < LIMIT &&
        mprotect(stack, PAGE_BYTES, PROT_NONE) == 0) {
        start.count = count;
        start.arguments = arguments;
        start.environment = environment;
        run_main_on(stack);
    }
    fputs("This program cuts pointers to 32 bits, and its memory cannot be kept below 2 GiB\n",
          stderr);
    return EXIT_FAILURE;
}
