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
#define THREAD_SUSPEND_RESUME 0x2
#define THREAD_SET_CONTEXT 0x10
#define THREAD_SET_INFORMATION 0x20
#define THREAD_QUERY_INFORMATION 0x40
#define THREAD_ALL_ACCESS 0x1FFFFF
#define WT_EXECUTEDEFAULT 0x0
#define WT_EXECUTEINIOTHREAD 0x1
#define WT_EXECUTEINWAITTHREAD 0x4
#define WT_EXECUTEONLYONCE 0x8
#define WT_EXECUTELONGFUNCTION 0x10
#define WT_EXECUTEINTIMERTHREAD 0x20
#define WT_EXECUTEINPERSISTENTTHREAD 0x80
#define WT_TRANSFER_IMPERSONATION 0x100

QUERN_IOCP_API HANDLE CreateThread(LPSECURITY_ATTRIBUTES security, SIZE_T stack_size,
                                   LPTHREAD_START_ROUTINE start, LPVOID argument, DWORD flags,
                                   quern_iocp_dword_pointer id);
QUERN_IOCP_API HANDLE OpenThread(DWORD access, BOOL inherit, DWORD id);
QUERN_IOCP_API DWORD SuspendThread(HANDLE thread);
QUERN_IOCP_API DWORD ResumeThread(HANDLE thread);
QUERN_IOCP_API BOOL TerminateThread(HANDLE thread, DWORD code) __attribute__((
    deprecated("it always fails here, since a thread cannot be ended from outside")));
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
QUERN_IOCP_API HANDLE GetCurrentProcess(void);
/* Only this process can be opened. */
QUERN_IOCP_API HANDLE OpenProcess(DWORD access, BOOL inherit, DWORD id);
#define PROCESS_VM_READ 0x10
#define PROCESS_QUERY_INFORMATION 0x400
#define PROCESS_ALL_ACCESS 0x1FFFFF
QUERN_IOCP_API BOOL TerminateProcess(HANDLE process, UINT code);

#define THREAD_PRIORITY_IDLE (-15)
#define THREAD_PRIORITY_LOWEST (-2)
#define THREAD_PRIORITY_BELOW_NORMAL (-1)
#define THREAD_PRIORITY_NORMAL 0
#define THREAD_PRIORITY_ABOVE_NORMAL 1
#define THREAD_PRIORITY_HIGHEST 2
#define THREAD_PRIORITY_TIME_CRITICAL 15
#define THREAD_PRIORITY_ERROR_RETURN MAXLONG
#define NORMAL_PRIORITY_CLASS 0x20
#define IDLE_PRIORITY_CLASS 0x40
#define HIGH_PRIORITY_CLASS 0x80
#define REALTIME_PRIORITY_CLASS 0x100
#define BELOW_NORMAL_PRIORITY_CLASS 0x4000
#define ABOVE_NORMAL_PRIORITY_CLASS 0x8000
#define MAXIMUM_PROCESSORS (8 * __SIZEOF_POINTER__)
#define ALL_PROCESSOR_GROUPS 0xFFFF

typedef ULONG_PTR KAFFINITY;
typedef struct _GROUP_AFFINITY {
    KAFFINITY Mask;
    WORD Group;
    WORD Reserved[3];
} GROUP_AFFINITY, *PGROUP_AFFINITY;

QUERN_IOCP_API BOOL SetThreadPriority(HANDLE thread, int priority);
QUERN_IOCP_API int GetThreadPriority(HANDLE thread);
QUERN_IOCP_API DWORD_PTR SetThreadAffinityMask(HANDLE thread, DWORD_PTR mask);
QUERN_IOCP_API BOOL SetThreadGroupAffinity(HANDLE thread, const GROUP_AFFINITY *affinity,
                                           PGROUP_AFFINITY previous);
QUERN_IOCP_API BOOL GetThreadGroupAffinity(HANDLE thread, PGROUP_AFFINITY affinity);
QUERN_IOCP_API DWORD SetThreadIdealProcessor(HANDLE thread, DWORD processor);
QUERN_IOCP_API BOOL GetProcessAffinityMask(HANDLE process, PDWORD_PTR own, PDWORD_PTR system);
QUERN_IOCP_API BOOL SetProcessAffinityMask(HANDLE process, DWORD_PTR mask);
QUERN_IOCP_API DWORD GetPriorityClass(HANDLE process);
QUERN_IOCP_API BOOL SetPriorityClass(HANDLE process, DWORD priority);
QUERN_IOCP_API DWORD GetCurrentProcessorNumber(void);
QUERN_IOCP_API HRESULT SetThreadDescription(HANDLE thread, PCWSTR name);
QUERN_IOCP_API BOOL GetNumaNodeProcessorMaskEx(USHORT node, PGROUP_AFFINITY processors);
QUERN_IOCP_API DWORD GetActiveProcessorCount(WORD group);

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
