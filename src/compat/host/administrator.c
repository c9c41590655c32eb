/* Security identifiers. The only group is the administrators', whose one member is root. */
#include "compat/status.h"

#include <unistd.h>

struct sid {
    BYTE revision, count;
    SID_IDENTIFIER_AUTHORITY authority;
    DWORD parts[8];
};

BOOL AllocateAndInitializeSid(PSID_IDENTIFIER_AUTHORITY authority, BYTE count, DWORD part0,
                              DWORD part1, DWORD part2, DWORD part3, DWORD part4, DWORD part5,
                              DWORD part6, DWORD part7, PSID *sid) {
    if (!authority || !sid || count > 8)
        return compat_fail(ERROR_INVALID_PARAMETER);
    struct sid *made = *sid = malloc(sizeof *made);
    if (!made)
        return compat_fail(ERROR_NOT_ENOUGH_MEMORY);
    *made = (struct sid){
        1, count, *authority, {part0, part1, part2, part3, part4, part5, part6, part7}};
    return TRUE;
}

PVOID FreeSid(PSID sid) {
    free(sid);
    return NULL;
}

BOOL CheckTokenMembership(HANDLE token, PSID sid, PBOOL member) {
    static const struct sid administrators = {
        1, 2, SECURITY_NT_AUTHORITY, {SECURITY_BUILTIN_DOMAIN_RID, DOMAIN_ALIAS_RID_ADMINS}};
    if (token || !sid || !member)
        return compat_fail(token ? ERROR_INVALID_HANDLE : ERROR_INVALID_PARAMETER);
    *member = memcmp(sid, &administrators, offsetof(struct sid, parts[2])) == 0 && geteuid() == 0;
    return TRUE;
}
