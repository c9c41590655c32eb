/* Asking whether the user is an administrator, which here means root. */
#ifndef QUERN_IOCP_SECURITYBASEAPI_H
#define QUERN_IOCP_SECURITYBASEAPI_H

#include "windef.h"

typedef void *PSID;
typedef struct _SID_IDENTIFIER_AUTHORITY {
    BYTE Value[6];
} SID_IDENTIFIER_AUTHORITY, *PSID_IDENTIFIER_AUTHORITY;
/* clang-format off */
#define SECURITY_NT_AUTHORITY {{0, 0, 0, 0, 0, 5}}
/* clang-format on */
#define SECURITY_BUILTIN_DOMAIN_RID 0x20
#define DOMAIN_ALIAS_RID_ADMINS 0x220

QUERN_IOCP_API BOOL AllocateAndInitializeSid(PSID_IDENTIFIER_AUTHORITY authority, BYTE count,
                                             DWORD part0, DWORD part1, DWORD part2, DWORD part3,
                                             DWORD part4, DWORD part5, DWORD part6, DWORD part7,
                                             PSID *sid);
QUERN_IOCP_API PVOID FreeSid(PSID sid);
QUERN_IOCP_API BOOL CheckTokenMembership(HANDLE token, PSID sid, PBOOL member);

#endif
