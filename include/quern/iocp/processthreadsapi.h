/* Threads, and the process itself. */
#ifndef QUERN_IOCP_PROCESSTHREADSAPI_H
#define QUERN_IOCP_PROCESSTHREADSAPI_H

#include "synchapi.h"

typedef DWORD (*LPTHREAD_START_ROUTINE)(LPVOID argument);
typedef LPTHREAD_START_ROUTINE PTHREAD_START_ROUTINE;
typedef void (*PAPCFUNC)(ULONG_PTR argument);

#define CREATE_SUSPENDED 0x4
#define STACK_SIZE_PARAM_IS_A_RESERVATION 0x10000
#define STILL_ACTIVE 0x103u
#define TLS_OUT_OF_INDEXES 0xFFFFFFFFu
#define WT_EXECUTEDEFAULT 0x0
#define WT_EXECUTELONGFUNCTION 0x10

QUERN_IOCP_API HANDLE CreateThread(LPSECURITY_ATTRIBUTES security, SIZE_T stack_size,
                                   LPTHREAD_START_ROUTINE start, LPVOID argument, DWORD flags,
                                   quern_iocp_dword_pointer id);
QUERN_IOCP_API DWORD ResumeThread(HANDLE thread);
QUERN_IOCP_API __attribute__((noreturn)) void ExitThread(DWORD code);
QUERN_IOCP_API BOOL GetExitCodeThread(HANDLE thread, quern_iocp_dword_pointer code);
QUERN_IOCP_API HANDLE GetCurrentThread(void);
QUERN_IOCP_API DWORD GetCurrentThreadId(void);
QUERN_IOCP_API DWORD GetThreadId(HANDLE thread);
QUERN_IOCP_API BOOL SwitchToThread(void);
QUERN_IOCP_API DWORD QueueUserAPC(PAPCFUNC function, HANDLE thread, ULONG_PTR argument);
QUERN_IOCP_API BOOL QueueUserWorkItem(LPTHREAD_START_ROUTINE function, PVOID argument, ULONG flags);
QUERN_IOCP_API DWORD TlsAlloc(void);
QUERN_IOCP_API BOOL TlsFree(DWORD index);
QUERN_IOCP_API LPVOID TlsGetValue(DWORD index);
QUERN_IOCP_API BOOL TlsSetValue(DWORD index, LPVOID value);
QUERN_IOCP_API DWORD GetCurrentProcessId(void);
QUERN_IOCP_API __attribute__((noreturn)) void ExitProcess(UINT code);

#ifdef __cplusplus
/* On Windows, a start routine that returns `unsigned long` is of the right type. */
extern "C++" template <typename Wide>
inline HANDLE CreateThread(LPSECURITY_ATTRIBUTES security, SIZE_T stack_size, Wide (*start)(LPVOID),
                           LPVOID argument, DWORD flags, quern_iocp_dword_pointer id) {
    unsigned long (*checked)(LPVOID) = start;
    return CreateThread(security, stack_size, (LPTHREAD_START_ROUTINE)(void (*)())checked, argument,
                        flags, id);
}
#elif !defined(QUERN_IOCP_BUILDING)
#define CreateThread(security, stack_size, start, argument, flags, id)                             \
    CreateThread(security, stack_size, start, argument, flags, QUERN_IOCP_DWORD(id))
#define GetExitCodeThread(thread, code) GetExitCodeThread(thread, QUERN_IOCP_DWORD(code))
#endif

#endif
