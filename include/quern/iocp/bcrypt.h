/* The system's random numbers. There are no other algorithms. */
#ifndef QUERN_IOCP_BCRYPT_H
#define QUERN_IOCP_BCRYPT_H

#include "windef.h"

#define BCRYPT_USE_SYSTEM_PREFERRED_RNG 0x2
#define BCRYPT_SUCCESS(status) ((NTSTATUS)(status) >= 0)

typedef PVOID BCRYPT_ALG_HANDLE;

QUERN_IOCP_API NTSTATUS BCryptGenRandom(BCRYPT_ALG_HANDLE algorithm, PUCHAR data, ULONG size,
                                        ULONG flags);

#endif
