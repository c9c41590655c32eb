/* Switching registers: by hand on three processors, and through ucontext on the others.
 *
 * The switch is inline and names every register as lost, so the compiler saves only those that are
 * live, and the processor's prediction of returns stays right. The floating-point mode stays with
 * the thread. It keeps no shadow stack and has no landing pad, so the files that use it are built
 * without those markings.
 *
 * `registers_prepare` makes the next switch to `registers` call `entry(argument)` on a new stack,
 * where `argument` is that switch's own. */
#ifndef POSIX_SWITCH_H
#define POSIX_SWITCH_H

#include "base/compiler.h"

#include <stddef.h>

#if (defined(__i386__) || (defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__)))) && \
    !defined(QUERN_UCONTEXT)
#define SWITCH_BY_HAND
#endif

#ifdef SWITCH_BY_HAND

struct registers {
    void *stack_pointer;
    void *frame_pointer;
    void (*resume_at)(void *);
};

/* `bottom + size` is a multiple of 16. */
static inline void registers_prepare(struct registers *registers, char *bottom, size_t size,
                                     void (*entry)(void *), void *argument) {
    void **top = (void **)(void *)(bottom + size - 16);
#ifndef __aarch64__
    top[0] = argument; /* Where i686 looks for it. */
    *--top = NULL;     /* The return address. */
#else
    (void)argument;
#endif
    *registers = (struct registers){top, NULL, entry};
}

#if defined(__AVX512F__) && defined(__x86_64__)
#define SWITCH_MORE_VECTORS                                                                        \
    , "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",    \
        "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5",  \
        "k6", "k7"
#elif defined(__SSE__) && defined(__i386__)
#define SWITCH_MORE_VECTORS , "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7"
#else
#define SWITCH_MORE_VECTORS
#endif

#ifdef __APX_F__
#define SWITCH_MORE_INTEGERS                                                                       \
    , "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "r28",   \
        "r29", "r30", "r31"
#elif defined(__aarch64__) && !defined(__APPLE__) /* Apple reserves it. */
#define SWITCH_MORE_INTEGERS , "x18"
#else
#define SWITCH_MORE_INTEGERS
#endif

static ALWAYS_INLINE void registers_switch(struct registers *from, struct registers *to,
                                           void *argument) {
    /* clang-format off */
#if defined(__x86_64__)
    __asm__ volatile("leaq 1f(%%rip), %%rax\n\t"
                     "movq %%rsp, 0(%%rsi)\n\t"
                     "movq %%rbp, 8(%%rsi)\n\t"
                     "movq %%rax, 16(%%rsi)\n\t"
                     "movq 0(%%rdx), %%rsp\n\t"
                     "movq 8(%%rdx), %%rbp\n\t"
                     "jmpq *16(%%rdx)\n"
                     "1:"
                     : "+S"(from), "+d"(to), "+D"(argument)
                     :
                     : "rax", "rbx", "rcx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
                       "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
                       "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory"
                       SWITCH_MORE_VECTORS SWITCH_MORE_INTEGERS);
#elif defined(__i386__)
    (void)argument;
    __asm__ volatile("call 2f\n\t"
                     "jmp 1f\n"
                     "2:\tpopl 8(%%eax)\n\t"
                     "movl %%esp, 0(%%eax)\n\t"
                     "movl %%ebp, 4(%%eax)\n\t"
                     "movl 0(%%edx), %%esp\n\t"
                     "movl 4(%%edx), %%ebp\n\t"
                     "jmp *8(%%edx)\n"
                     "1:"
                     : "+a"(from), "+d"(to)
                     :
                     : "ebx", "ecx", "esi", "edi", "st", "st(1)", "st(2)", "st(3)", "st(4)",
                       "st(5)", "st(6)", "st(7)", "cc", "memory" SWITCH_MORE_VECTORS);
#else
    register void *x0 __asm__("x0") = argument;
    register struct registers *x1 __asm__("x1") = from;
    register struct registers *x2 __asm__("x2") = to;
    __asm__ volatile("adr x4, 1f\n\t"
                     "mov x3, sp\n\t"
                     "stp x3, x29, [x1]\n\t"
                     "str x4, [x1, 16]\n\t"
                     "ldp x3, x29, [x2]\n\t"
                     "ldr x16, [x2, 16]\n\t"
                     "mov sp, x3\n\t"
                     "mov x30, xzr\n\t"
                     "br x16\n"
                     "1:"
                     : "+r"(x0), "+r"(x1), "+r"(x2)
                     :
                     : "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
                       "x15", "x16", "x17", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
                       "x27", "x28", "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8",
                       "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19",
                       "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30",
                       "v31", "cc", "memory" SWITCH_MORE_INTEGERS);
#endif
    /* clang-format on */
}

#else

#include <ucontext.h>

struct registers {
    ucontext_t saved;
};

/* makecontext passes only integers. */
static inline void registers_enter(unsigned entry_high, unsigned entry_low, unsigned high,
                                   unsigned low) {
    void (*entry)(void *) = (void (*)(void *))(uintptr_t)((uint64_t)entry_high << 32 | entry_low);
    entry((void *)(uintptr_t)((uint64_t)high << 32 | low));
}

static inline void registers_prepare(struct registers *registers, char *bottom, size_t size,
                                     void (*entry)(void *), void *argument) {
    uint64_t function = (uintptr_t)entry, given = (uintptr_t)argument;
    getcontext(&registers->saved);
    registers->saved.uc_stack.ss_sp = bottom;
    registers->saved.uc_stack.ss_size = size;
    registers->saved.uc_link = NULL;
    makecontext(&registers->saved, (void (*)(void))registers_enter, 4, (unsigned)(function >> 32),
                (unsigned)function, (unsigned)(given >> 32), (unsigned)given);
}

static inline void registers_switch(struct registers *from, struct registers *to, void *argument) {
    (void)argument;
    swapcontext(&from->saved, &to->saved);
}

#endif

/* In the outermost function of a stack: tells debuggers that it has no caller. */
#if defined(__GCC_HAVE_DWARF2_CFI_ASM) && defined(SWITCH_BY_HAND) && defined(__ELF__)
#if defined(__x86_64__)
#define REGISTERS_END_BACKTRACE() __asm__ volatile(".cfi_undefined rip")
#elif defined(__i386__)
#define REGISTERS_END_BACKTRACE() __asm__ volatile(".cfi_undefined eip")
#else
#define REGISTERS_END_BACKTRACE() __asm__ volatile(".cfi_undefined x30")
#endif
#else
#define REGISTERS_END_BACKTRACE() ((void)0)
#endif

#endif
