/* Structured exception handling, on systems that raise no such exceptions.
 *
 * `__try` opens a statement expression, which `__except` or `__finally` closes; its value says
 * whether their block runs. No loop is involved, so `break` and `continue` keep their meaning.
 * A `__finally` block cannot be run on a jump out of its `__try`. That must not pass unnoticed, so
 * the expression first visits its own end, where `__finally` sets a trap for such jumps. */
#ifndef QUERN_IOCP_EXCPT_H
#define QUERN_IOCP_EXCPT_H

#include "windef.h"

#define EXCEPTION_EXECUTE_HANDLER 1
#define EXCEPTION_CONTINUE_SEARCH 0
#define EXCEPTION_CONTINUE_EXECUTION (-1)
#define GetExceptionCode() ((DWORD)0)
#define AbnormalTermination() FALSE

QUERN_IOCP_API __attribute__((noreturn)) void quern_iocp_finally_skipped(const char *place);

static inline void quern_iocp_leave_try(const char *const *trap) {
    if (*trap)
        quern_iocp_finally_skipped(*trap);
}

/* clang-format off */
#define QUERN_IOCP_TRY_SOURCE                                                                      \
    if (__extension__({                                                                            \
        __label__ quern_iocp_body, quern_iocp_end, quern_iocp_visit;                               \
        _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")              \
        const char *quern_iocp_trap __attribute__((cleanup(quern_iocp_leave_try))) = NULL;         \
        _Pragma("GCC diagnostic pop")                                                              \
        goto quern_iocp_visit;                                                                     \
        quern_iocp_body:
#define QUERN_IOCP_END_TRY(trap, runs)                                                             \
        goto quern_iocp_end;                                                                       \
        quern_iocp_visit: quern_iocp_trap = (trap);                                                \
        goto quern_iocp_body;                                                                      \
        quern_iocp_end: quern_iocp_trap = NULL;                                                    \
        (runs);                                                                                    \
    }))
#define QUERN_IOCP_EXCEPT_SOURCE QUERN_IOCP_END_TRY(NULL, 0)
#define __finally QUERN_IOCP_END_TRY(__FILE__ ":" QUERN_IOCP_TEXT(__LINE__), 1)
#define __leave goto quern_iocp_end

#ifdef __cplusplus
/* GNU's library defines `__try` once, and must go on finding its own meaning in it. */
#include <exception>
#undef __try
struct quern_iocp_never_thrown {};
#if defined(__cpp_exceptions)
#define QUERN_IOCP_TRY_HEADER try
#define QUERN_IOCP_EXCEPT_HEADER catch (const quern_iocp_never_thrown &)
#else
#define QUERN_IOCP_TRY_HEADER if (true)
#define QUERN_IOCP_EXCEPT_HEADER else
#endif
#define __try QUERN_IOCP_BY_PLACE(QUERN_IOCP_TRY)
#define __except(...) QUERN_IOCP_BY_PLACE(QUERN_IOCP_EXCEPT)
#else
#define __try QUERN_IOCP_TRY_SOURCE
#define __except(...) QUERN_IOCP_EXCEPT_SOURCE
#endif
/* clang-format on */

#endif
