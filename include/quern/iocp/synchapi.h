/* Waits, the objects that can be waited for, locks and the Interlocked calls. */
#ifndef QUERN_IOCP_SYNCHAPI_H
#define QUERN_IOCP_SYNCHAPI_H

#include <pthread.h>

#include "quern_interlocked.h"
#include "winerror.h"

typedef struct _SECURITY_ATTRIBUTES {
    DWORD nLength;
    LPVOID lpSecurityDescriptor;
    BOOL bInheritHandle;
} SECURITY_ATTRIBUTES, *PSECURITY_ATTRIBUTES, *LPSECURITY_ATTRIBUTES;

#define WAIT_OBJECT_0 0u
#define WAIT_ABANDONED 0x80u
#define WAIT_ABANDONED_0 0x80u
#define WAIT_IO_COMPLETION 0xC0u
#define WAIT_FAILED 0xFFFFFFFFu
#define MAXIMUM_WAIT_OBJECTS 64
#define DUPLICATE_CLOSE_SOURCE 0x1
#define DUPLICATE_SAME_ACCESS 0x2

QUERN_IOCP_API BOOL CloseHandle(HANDLE handle);
QUERN_IOCP_API BOOL DuplicateHandle(HANDLE from_process, HANDLE handle, HANDLE to_process,
                                    LPHANDLE copy, DWORD access, BOOL inherit, DWORD options);
QUERN_IOCP_API DWORD WaitForSingleObject(HANDLE handle, DWORD timeout_ms);
QUERN_IOCP_API DWORD WaitForSingleObjectEx(HANDLE handle, DWORD timeout_ms, BOOL alertable);
QUERN_IOCP_API DWORD WaitForMultipleObjects(DWORD count, const HANDLE *handles, BOOL all,
                                            DWORD timeout_ms);
QUERN_IOCP_API DWORD WaitForMultipleObjectsEx(DWORD count, const HANDLE *handles, BOOL all,
                                              DWORD timeout_ms, BOOL alertable);
QUERN_IOCP_API DWORD SignalObjectAndWait(HANDLE signalled, HANDLE awaited, DWORD timeout_ms,
                                         BOOL alertable);
QUERN_IOCP_API void Sleep(DWORD duration_ms);
QUERN_IOCP_API DWORD SleepEx(DWORD duration_ms, BOOL alertable);

/* Every handle has all the rights, whichever are asked for. */
#define SYNCHRONIZE 0x00100000u
#define EVENT_MODIFY_STATE 0x2
#define EVENT_ALL_ACCESS 0x1F0003
#define MUTEX_MODIFY_STATE 0x1
#define MUTEX_ALL_ACCESS 0x1F0001
#define SEMAPHORE_MODIFY_STATE 0x2
#define SEMAPHORE_ALL_ACCESS 0x1F0003
#define TIMER_MODIFY_STATE 0x2
#define TIMER_ALL_ACCESS 0x1F0003
#define CREATE_EVENT_MANUAL_RESET 0x1
#define CREATE_EVENT_INITIAL_SET 0x2
#define CREATE_WAITABLE_TIMER_MANUAL_RESET 0x1
#define CREATE_WAITABLE_TIMER_HIGH_RESOLUTION 0x2

typedef void (*PTIMERAPCROUTINE)(LPVOID argument, DWORD time_low, DWORD time_high);

QUERN_IOCP_API HANDLE CreateEventA(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, BOOL set,
                                   LPCSTR name);
QUERN_IOCP_API HANDLE CreateEventW(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, BOOL set,
                                   LPCWSTR name);
QUERN_IOCP_API HANDLE CreateEventExA(LPSECURITY_ATTRIBUTES security, LPCSTR name, DWORD flags,
                                     DWORD access);
QUERN_IOCP_API HANDLE CreateEventExW(LPSECURITY_ATTRIBUTES security, LPCWSTR name, DWORD flags,
                                     DWORD access);
QUERN_IOCP_API HANDLE OpenEventA(DWORD access, BOOL inherit, LPCSTR name);
QUERN_IOCP_API HANDLE OpenEventW(DWORD access, BOOL inherit, LPCWSTR name);
QUERN_IOCP_API HANDLE CreateMutexA(LPSECURITY_ATTRIBUTES security, BOOL owned, LPCSTR name);
QUERN_IOCP_API HANDLE CreateMutexW(LPSECURITY_ATTRIBUTES security, BOOL owned, LPCWSTR name);
QUERN_IOCP_API HANDLE OpenMutexA(DWORD access, BOOL inherit, LPCSTR name);
QUERN_IOCP_API HANDLE OpenMutexW(DWORD access, BOOL inherit, LPCWSTR name);
QUERN_IOCP_API HANDLE CreateSemaphoreA(LPSECURITY_ATTRIBUTES security, LONG count, LONG most,
                                       LPCSTR name);
QUERN_IOCP_API HANDLE CreateSemaphoreW(LPSECURITY_ATTRIBUTES security, LONG count, LONG most,
                                       LPCWSTR name);
QUERN_IOCP_API HANDLE OpenSemaphoreA(DWORD access, BOOL inherit, LPCSTR name);
QUERN_IOCP_API HANDLE OpenSemaphoreW(DWORD access, BOOL inherit, LPCWSTR name);
QUERN_IOCP_API HANDLE CreateWaitableTimerA(LPSECURITY_ATTRIBUTES security, BOOL manual_reset,
                                           LPCSTR name);
QUERN_IOCP_API HANDLE CreateWaitableTimerW(LPSECURITY_ATTRIBUTES security, BOOL manual_reset,
                                           LPCWSTR name);
QUERN_IOCP_API HANDLE CreateWaitableTimerExA(LPSECURITY_ATTRIBUTES security, LPCSTR name,
                                             DWORD flags, DWORD access);
QUERN_IOCP_API HANDLE CreateWaitableTimerExW(LPSECURITY_ATTRIBUTES security, LPCWSTR name,
                                             DWORD flags, DWORD access);
QUERN_IOCP_API HANDLE OpenWaitableTimerA(DWORD access, BOOL inherit, LPCSTR name);
QUERN_IOCP_API HANDLE OpenWaitableTimerW(DWORD access, BOOL inherit, LPCWSTR name);
#define CreateEvent QUERN_IOCP_AW(CreateEvent)
#define CreateEventEx QUERN_IOCP_AW(CreateEventEx)
#define OpenEvent QUERN_IOCP_AW(OpenEvent)
#define CreateMutex QUERN_IOCP_AW(CreateMutex)
#define OpenMutex QUERN_IOCP_AW(OpenMutex)
#define CreateSemaphore QUERN_IOCP_AW(CreateSemaphore)
#define OpenSemaphore QUERN_IOCP_AW(OpenSemaphore)
#define CreateWaitableTimer QUERN_IOCP_AW(CreateWaitableTimer)
#define CreateWaitableTimerEx QUERN_IOCP_AW(CreateWaitableTimerEx)
#define OpenWaitableTimer QUERN_IOCP_AW(OpenWaitableTimer)

QUERN_IOCP_API BOOL SetEvent(HANDLE event);
QUERN_IOCP_API BOOL ResetEvent(HANDLE event);
QUERN_IOCP_API BOOL PulseEvent(HANDLE event);
QUERN_IOCP_API BOOL ReleaseMutex(HANDLE mutex);
QUERN_IOCP_API BOOL ReleaseSemaphore(HANDLE semaphore, LONG count, LPLONG previous);
QUERN_IOCP_API BOOL SetWaitableTimer(HANDLE timer, const LARGE_INTEGER *due, LONG period_ms,
                                     PTIMERAPCROUTINE routine, LPVOID argument, BOOL resume);
QUERN_IOCP_API BOOL CancelWaitableTimer(HANDLE timer);

typedef struct _RTL_RUN_ONCE {
    PVOID Ptr;
} INIT_ONCE, *PINIT_ONCE, *LPINIT_ONCE;
#define INIT_ONCE_STATIC_INIT                                                                      \
    { 0 }
typedef BOOL (*PINIT_ONCE_FN)(PINIT_ONCE once, PVOID argument, PVOID *result);

#define INIT_ONCE_CHECK_ONLY 0x1
#define INIT_ONCE_ASYNC 0x2
#define INIT_ONCE_INIT_FAILED 0x4
#define INIT_ONCE_CTX_RESERVED_BITS 2

QUERN_IOCP_API BOOL InitOnceBeginInitialize(LPINIT_ONCE once, DWORD flags, PBOOL pending,
                                            LPVOID *result);
QUERN_IOCP_API BOOL InitOnceComplete(LPINIT_ONCE once, DWORD flags, LPVOID result);
QUERN_IOCP_API void InitOnceInitialize(PINIT_ONCE once);
QUERN_IOCP_API BOOL InitOnceExecuteOnce(PINIT_ONCE once, PINIT_ONCE_FN function, PVOID argument,
                                        LPVOID *result);

#define CRITICAL_SECTION_NO_DEBUG_INFO 0x01000000

typedef struct _RTL_CRITICAL_SECTION {
    pthread_mutex_t mutex;
    DWORD SpinCount;
} CRITICAL_SECTION, *PCRITICAL_SECTION, *LPCRITICAL_SECTION;

QUERN_IOCP_API void InitializeCriticalSection(LPCRITICAL_SECTION section);
QUERN_IOCP_API BOOL InitializeCriticalSectionAndSpinCount(LPCRITICAL_SECTION section, DWORD spins);
QUERN_IOCP_API BOOL InitializeCriticalSectionEx(LPCRITICAL_SECTION section, DWORD spins,
                                                DWORD flags);
QUERN_IOCP_API DWORD SetCriticalSectionSpinCount(LPCRITICAL_SECTION section, DWORD spins);
QUERN_IOCP_API void EnterCriticalSection(LPCRITICAL_SECTION section);
QUERN_IOCP_API BOOL TryEnterCriticalSection(LPCRITICAL_SECTION section);
QUERN_IOCP_API void LeaveCriticalSection(LPCRITICAL_SECTION section);
QUERN_IOCP_API void DeleteCriticalSection(LPCRITICAL_SECTION section);

typedef struct _RTL_SRWLOCK {
    pthread_rwlock_t lock;
    pthread_mutex_t gate;
    unsigned gate_closed;
} SRWLOCK, *PSRWLOCK;
#define SRWLOCK_INIT                                                                               \
    { PTHREAD_RWLOCK_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, 0 }

QUERN_IOCP_API void InitializeSRWLock(PSRWLOCK lock);
QUERN_IOCP_API void AcquireSRWLockExclusive(PSRWLOCK lock);
QUERN_IOCP_API void AcquireSRWLockShared(PSRWLOCK lock);
QUERN_IOCP_API BOOLEAN TryAcquireSRWLockExclusive(PSRWLOCK lock);
QUERN_IOCP_API BOOLEAN TryAcquireSRWLockShared(PSRWLOCK lock);
QUERN_IOCP_API void ReleaseSRWLockExclusive(PSRWLOCK lock);
QUERN_IOCP_API void ReleaseSRWLockShared(PSRWLOCK lock);

typedef struct _RTL_CONDITION_VARIABLE {
    PVOID Ptr;
} CONDITION_VARIABLE, *PCONDITION_VARIABLE;
#define CONDITION_VARIABLE_INIT                                                                    \
    { 0 }
#define CONDITION_VARIABLE_LOCKMODE_SHARED 0x1

QUERN_IOCP_API void InitializeConditionVariable(PCONDITION_VARIABLE condition);
QUERN_IOCP_API BOOL SleepConditionVariableCS(PCONDITION_VARIABLE condition,
                                             PCRITICAL_SECTION section, DWORD timeout_ms);
QUERN_IOCP_API BOOL SleepConditionVariableSRW(PCONDITION_VARIABLE condition, PSRWLOCK lock,
                                              DWORD timeout_ms, ULONG flags);
QUERN_IOCP_API void WakeConditionVariable(PCONDITION_VARIABLE condition);
QUERN_IOCP_API void WakeAllConditionVariable(PCONDITION_VARIABLE condition);

QUERN_IOCP_API BOOL WaitOnAddress(volatile void *address, PVOID unwanted, SIZE_T size,
                                  DWORD timeout_ms);
QUERN_IOCP_API void WakeByAddressSingle(PVOID address);
QUERN_IOCP_API void WakeByAddressAll(PVOID address);

#endif
