/* The processors' times, from ntdll. Counts that the system does not keep for each processor are 0.
 */
#ifndef QUERN_IOCP_WINTERNL_H
#define QUERN_IOCP_WINTERNL_H

#include "windef.h"

#define NT_SUCCESS(status) ((NTSTATUS)(status) >= 0)

typedef enum {
    SystemProcessorPerformanceInformation = 8,
    SystemInterruptInformation = 23
} SYSTEM_INFORMATION_CLASS;

typedef struct _SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION {
    LARGE_INTEGER IdleTime, KernelTime, UserTime, Reserved1[2];
    ULONG Reserved2;
} SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION;

typedef struct _SYSTEM_INTERRUPT_INFORMATION {
    BYTE Reserved1[24];
} SYSTEM_INTERRUPT_INFORMATION;

QUERN_IOCP_API NTSTATUS NtQuerySystemInformation(SYSTEM_INFORMATION_CLASS kind, PVOID rows,
                                                 ULONG size, PULONG needed);
/* Fails with ERROR_NOT_SUPPORTED. */
QUERN_IOCP_API BOOL QueryIdleProcessorCycleTime(PULONG size, PULONG64 cycles);

#endif
