#include "compat/status.h"

#include <bcrypt.h>
#include <uv.h>

NTSTATUS BCryptGenRandom(BCRYPT_ALG_HANDLE algorithm, PUCHAR data, ULONG size, ULONG flags) {
    if (algorithm || !(flags & BCRYPT_USE_SYSTEM_PREFERRED_RNG))
        return STATUS_INVALID_HANDLE;
    if (!data)
        return STATUS_INVALID_PARAMETER;
    return uv_random(NULL, NULL, data, size, 0, NULL) == 0 ? STATUS_SUCCESS : STATUS_UNSUCCESSFUL;
}
