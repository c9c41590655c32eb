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

QUERN_IOCP_API BOOL CloseHandle(HANDLE handle);
QUERN_IOCP_API DWORD WaitForSingleObject(HANDLE handle, DWORD timeout_ms);
QUERN_IOCP_API DWORD WaitForSingleObjectEx(HANDLE handle, DWORD timeout_ms, BOOL alertable);
QUERN_IOCP_API DWORD WaitForMultipleObjects(DWORD count, const HANDLE *handles, BOOL all,
                                            DWORD timeout_ms);
QUERN_IOCP_API DWORD WaitForMultipleObjectsEx(DWORD count, const HANDLE *handles, BOOL all,
                                              DWORD timeout_ms, BOOL alertable);
QUERN_IOCP_API void Sleep(DWORD duration_ms);
QUERN_IOCP_API DWORD SleepEx(DWORD duration_ms, BOOL alertable);

QUERN_IOCP_API HANDLE CreateEventA(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, BOOL set,
                                   LPCSTR name);
QUERN_IOCP_API BOOL SetEvent(HANDLE event);
QUERN_IOCP_API BOOL ResetEvent(HANDLE event);
QUERN_IOCP_API HANDLE CreateMutexA(LPSECURITY_ATTRIBUTES security, BOOL owned, LPCSTR name);
QUERN_IOCP_API BOOL ReleaseMutex(HANDLE mutex);
QUERN_IOCP_API HANDLE CreateSemaphoreA(LPSECURITY_ATTRIBUTES security, LONG count, LONG most,
                                       LPCSTR name);
QUERN_IOCP_API BOOL ReleaseSemaphore(HANDLE semaphore, LONG count, LPLONG previous);
#define CreateEvent CreateEventA
#define CreateMutex CreateMutexA
#define CreateSemaphore CreateSemaphoreA

typedef struct _RTL_CRITICAL_SECTION {
    pthread_mutex_t mutex;
    DWORD SpinCount;
} CRITICAL_SECTION, *PCRITICAL_SECTION, *LPCRITICAL_SECTION;

QUERN_IOCP_API void InitializeCriticalSection(LPCRITICAL_SECTION section);
QUERN_IOCP_API BOOL InitializeCriticalSectionAndSpinCount(LPCRITICAL_SECTION section, DWORD spins);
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

#endif
