/* The thread pool: work, timers, waits and I/O; and its older calls, such as timer queues. */
#ifndef QUERN_IOCP_THREADPOOLAPISET_H
#define QUERN_IOCP_THREADPOOLAPISET_H

#include "processthreadsapi.h"
#include "winbase.h"

typedef struct _TP_POOL TP_POOL, *PTP_POOL;
typedef struct _TP_CLEANUP_GROUP TP_CLEANUP_GROUP, *PTP_CLEANUP_GROUP;
typedef struct _TP_CALLBACK_INSTANCE TP_CALLBACK_INSTANCE, *PTP_CALLBACK_INSTANCE;
typedef struct _TP_WORK TP_WORK, *PTP_WORK;
typedef struct _TP_TIMER TP_TIMER, *PTP_TIMER;
typedef struct _TP_WAIT TP_WAIT, *PTP_WAIT;
typedef struct _TP_IO TP_IO, *PTP_IO;
typedef DWORD TP_WAIT_RESULT;

typedef void (*PTP_SIMPLE_CALLBACK)(PTP_CALLBACK_INSTANCE instance, PVOID context);
typedef void (*PTP_WORK_CALLBACK)(PTP_CALLBACK_INSTANCE instance, PVOID context, PTP_WORK work);
typedef void (*PTP_TIMER_CALLBACK)(PTP_CALLBACK_INSTANCE instance, PVOID context, PTP_TIMER timer);
typedef void (*PTP_WAIT_CALLBACK)(PTP_CALLBACK_INSTANCE instance, PVOID context, PTP_WAIT wait,
                                  TP_WAIT_RESULT result);
typedef void (*PTP_WIN32_IO_CALLBACK)(PTP_CALLBACK_INSTANCE instance, PVOID context,
                                      PVOID overlapped, ULONG error, ULONG_PTR bytes, PTP_IO io);
typedef void (*PTP_CLEANUP_GROUP_CANCEL_CALLBACK)(PVOID object_context, PVOID cleanup_context);
typedef void (*WAITORTIMERCALLBACK)(PVOID context, BOOLEAN timed_out);
typedef WAITORTIMERCALLBACK WAITORTIMERCALLBACKFUNC;

typedef enum _TP_CALLBACK_PRIORITY {
    TP_CALLBACK_PRIORITY_HIGH,
    TP_CALLBACK_PRIORITY_NORMAL,
    TP_CALLBACK_PRIORITY_LOW,
    TP_CALLBACK_PRIORITY_INVALID,
    TP_CALLBACK_PRIORITY_COUNT = TP_CALLBACK_PRIORITY_INVALID
} TP_CALLBACK_PRIORITY;

typedef struct _TP_CALLBACK_ENVIRON_V3 {
    DWORD Version;
    PTP_POOL Pool;
    PTP_CLEANUP_GROUP CleanupGroup;
    PTP_CLEANUP_GROUP_CANCEL_CALLBACK CleanupGroupCancelCallback;
    BOOL LongFunction, Persistent;
    TP_CALLBACK_PRIORITY CallbackPriority;
} TP_CALLBACK_ENVIRON_V3, TP_CALLBACK_ENVIRON, *PTP_CALLBACK_ENVIRON;

QUERN_IOCP_API void InitializeThreadpoolEnvironment(PTP_CALLBACK_ENVIRON environment);
QUERN_IOCP_API void DestroyThreadpoolEnvironment(PTP_CALLBACK_ENVIRON environment);
QUERN_IOCP_API void SetThreadpoolCallbackPool(PTP_CALLBACK_ENVIRON environment, PTP_POOL pool);
QUERN_IOCP_API void SetThreadpoolCallbackCleanupGroup(PTP_CALLBACK_ENVIRON environment,
                                                      PTP_CLEANUP_GROUP group,
                                                      PTP_CLEANUP_GROUP_CANCEL_CALLBACK on_cancel);
QUERN_IOCP_API void SetThreadpoolCallbackRunsLong(PTP_CALLBACK_ENVIRON environment);
QUERN_IOCP_API void SetThreadpoolCallbackPersistent(PTP_CALLBACK_ENVIRON environment);
QUERN_IOCP_API void SetThreadpoolCallbackPriority(PTP_CALLBACK_ENVIRON environment,
                                                  TP_CALLBACK_PRIORITY priority);

QUERN_IOCP_API PTP_POOL CreateThreadpool(PVOID reserved);
QUERN_IOCP_API void SetThreadpoolThreadMaximum(PTP_POOL pool, DWORD most);
QUERN_IOCP_API BOOL SetThreadpoolThreadMinimum(PTP_POOL pool, DWORD fewest);
QUERN_IOCP_API void CloseThreadpool(PTP_POOL pool);

QUERN_IOCP_API PTP_CLEANUP_GROUP CreateThreadpoolCleanupGroup(void);
QUERN_IOCP_API void CloseThreadpoolCleanupGroupMembers(PTP_CLEANUP_GROUP group, BOOL cancel,
                                                       PVOID context);
QUERN_IOCP_API void CloseThreadpoolCleanupGroup(PTP_CLEANUP_GROUP group);

QUERN_IOCP_API BOOL CallbackMayRunLong(PTP_CALLBACK_INSTANCE instance);
QUERN_IOCP_API void DisassociateCurrentThreadFromCallback(PTP_CALLBACK_INSTANCE instance);
QUERN_IOCP_API void LeaveCriticalSectionWhenCallbackReturns(PTP_CALLBACK_INSTANCE instance,
                                                            PCRITICAL_SECTION section);
QUERN_IOCP_API void ReleaseMutexWhenCallbackReturns(PTP_CALLBACK_INSTANCE instance, HANDLE mutex);
QUERN_IOCP_API void ReleaseSemaphoreWhenCallbackReturns(PTP_CALLBACK_INSTANCE instance,
                                                        HANDLE semaphore, DWORD count);
QUERN_IOCP_API void SetEventWhenCallbackReturns(PTP_CALLBACK_INSTANCE instance, HANDLE event);

QUERN_IOCP_API BOOL TrySubmitThreadpoolCallback(PTP_SIMPLE_CALLBACK callback, PVOID context,
                                                PTP_CALLBACK_ENVIRON environment);
QUERN_IOCP_API PTP_WORK CreateThreadpoolWork(PTP_WORK_CALLBACK callback, PVOID context,
                                             PTP_CALLBACK_ENVIRON environment);
QUERN_IOCP_API void SubmitThreadpoolWork(PTP_WORK work);
QUERN_IOCP_API void WaitForThreadpoolWorkCallbacks(PTP_WORK work, BOOL cancel);
QUERN_IOCP_API void CloseThreadpoolWork(PTP_WORK work);

QUERN_IOCP_API PTP_TIMER CreateThreadpoolTimer(PTP_TIMER_CALLBACK callback, PVOID context,
                                               PTP_CALLBACK_ENVIRON environment);
QUERN_IOCP_API void SetThreadpoolTimer(PTP_TIMER timer, PFILETIME due, DWORD period_ms,
                                       DWORD window_ms);
QUERN_IOCP_API BOOL SetThreadpoolTimerEx(PTP_TIMER timer, PFILETIME due, DWORD period_ms,
                                         DWORD window_ms);
QUERN_IOCP_API BOOL IsThreadpoolTimerSet(PTP_TIMER timer);
QUERN_IOCP_API void WaitForThreadpoolTimerCallbacks(PTP_TIMER timer, BOOL cancel);
QUERN_IOCP_API void CloseThreadpoolTimer(PTP_TIMER timer);

QUERN_IOCP_API PTP_WAIT CreateThreadpoolWait(PTP_WAIT_CALLBACK callback, PVOID context,
                                             PTP_CALLBACK_ENVIRON environment);
QUERN_IOCP_API void SetThreadpoolWait(PTP_WAIT wait, HANDLE handle, PFILETIME timeout);
QUERN_IOCP_API BOOL SetThreadpoolWaitEx(PTP_WAIT wait, HANDLE handle, PFILETIME timeout,
                                        PVOID reserved);
QUERN_IOCP_API void WaitForThreadpoolWaitCallbacks(PTP_WAIT wait, BOOL cancel);
QUERN_IOCP_API void CloseThreadpoolWait(PTP_WAIT wait);

QUERN_IOCP_API PTP_IO CreateThreadpoolIo(HANDLE file, PTP_WIN32_IO_CALLBACK callback, PVOID context,
                                         PTP_CALLBACK_ENVIRON environment);
QUERN_IOCP_API void StartThreadpoolIo(PTP_IO io);
QUERN_IOCP_API void CancelThreadpoolIo(PTP_IO io);
QUERN_IOCP_API void WaitForThreadpoolIoCallbacks(PTP_IO io, BOOL cancel);
QUERN_IOCP_API void CloseThreadpoolIo(PTP_IO io);

QUERN_IOCP_API HANDLE CreateTimerQueue(void);
QUERN_IOCP_API BOOL CreateTimerQueueTimer(PHANDLE timer, HANDLE queue, WAITORTIMERCALLBACK callback,
                                          PVOID context, DWORD due_ms, DWORD period_ms,
                                          ULONG flags);
QUERN_IOCP_API BOOL ChangeTimerQueueTimer(HANDLE queue, HANDLE timer, ULONG due_ms,
                                          ULONG period_ms);
QUERN_IOCP_API BOOL DeleteTimerQueueTimer(HANDLE queue, HANDLE timer, HANDLE event);
QUERN_IOCP_API BOOL DeleteTimerQueueEx(HANDLE queue, HANDLE event);
QUERN_IOCP_API BOOL DeleteTimerQueue(HANDLE queue);
QUERN_IOCP_API BOOL RegisterWaitForSingleObject(PHANDLE wait, HANDLE handle,
                                                WAITORTIMERCALLBACK callback, PVOID context,
                                                ULONG timeout_ms, ULONG flags);
QUERN_IOCP_API BOOL UnregisterWaitEx(HANDLE wait, HANDLE event);
QUERN_IOCP_API BOOL UnregisterWait(HANDLE wait);

#endif
