/* The `W` forms of the calls for files, messages and addresses. Each uses its `A` form. */
#include "compat/crt/wide.h"

#include <ws2tcpip.h>

HANDLE CreateFileW(LPCWSTR path, DWORD access, DWORD share, LPSECURITY_ATTRIBUTES security,
                   DWORD disposition, DWORD flags, HANDLE model) {
    WITH_NARROW(HANDLE, path, INVALID_HANDLE_VALUE,
                CreateFileA(narrow, access, share, security, disposition, flags, model));
}

BOOL DeleteFileW(LPCWSTR path) {
    WITH_NARROW(BOOL, path, FALSE, DeleteFileA(narrow));
}

DWORD GetFileAttributesW(LPCWSTR path) {
    WITH_NARROW(DWORD, path, INVALID_FILE_ATTRIBUTES, GetFileAttributesA(narrow));
}

DWORD GetTempPathW(DWORD size, LPWSTR path) {
    char narrow[PATH_MAX + 2];
    return GetTempPathA(sizeof narrow, narrow) ? compat_give_wide(narrow, path, size) : 0;
}

UINT GetTempFileNameW(LPCWSTR folder, LPCWSTR prefix, UINT number, LPWSTR path) {
    char *narrow_folder = NULL, *narrow_prefix = NULL, narrow[MAX_PATH];
    UINT result = compat_narrow(folder, &narrow_folder) && compat_narrow(prefix, &narrow_prefix)
                      ? GetTempFileNameA(narrow_folder, narrow_prefix, number, path ? narrow : NULL)
                      : 0;
    if (result != 0)
        compat_copy_wide(narrow, path, MAX_PATH);
    free(narrow_folder);
    free(narrow_prefix);
    return result;
}

BOOL WriteConsoleW(HANDLE console, LPCVOID text, DWORD count, DWORD *written, LPVOID reserved) {
    size_t size = compat_utf16_to_utf8(text, count, NULL, 0).needed;
    char *narrow = size < MAXDWORD ? malloc(size + 1) : NULL;
    if (!narrow)
        return compat_fail(ERROR_NOT_ENOUGH_MEMORY);
    compat_utf16_to_utf8(text, count, narrow, size);
    BOOL done = WriteConsoleA(console, narrow, (DWORD)size, &(DWORD){0}, reserved);
    if (written)
        *written = done ? count : 0;
    free(narrow);
    return done;
}

int MessageBoxW(HWND owner, LPCWSTR text, LPCWSTR caption, UINT type) {
    WITH_TWO_NARROW(int, text, caption, 0, MessageBoxA(owner, first, second, type));
}

void OutputDebugStringW(LPCWSTR text) {
    char *narrow;
    if (compat_narrow(text, &narrow))
        OutputDebugStringA(narrow);
    free(narrow);
}

DWORD FormatMessageW(DWORD flags, LPCVOID source, DWORD error, DWORD language, LPWSTR text,
                     DWORD size, va_list *inserts) {
    char narrow[256];
    DWORD length = FormatMessageA(flags & ~(DWORD)FORMAT_MESSAGE_ALLOCATE_BUFFER, source, error,
                                  language, text ? narrow : NULL, sizeof narrow, inserts);
    if (length == 0 || !text)
        return 0;
    if (flags & FORMAT_MESSAGE_ALLOCATE_BUFFER) {
        size = max(size, length + 1);
        if (!(text = *(WCHAR **)(void *)text = LocalAlloc(LMEM_FIXED, size * sizeof *text)))
            return 0;
    }
    length = (DWORD)compat_copy_wide(narrow, text, size);
    return length < size ? length : (DWORD)compat_fail(ERROR_INSUFFICIENT_BUFFER);
}

int InetPtonW(int family, PCWSTR text, PVOID address) {
    if (!text || !address)
        return compat_fail(WSAEFAULT) - 1;
    WITH_NARROW(int, text, -1, inet_pton(family, narrow, address));
}

PCWSTR InetNtopW(int family, const void *address, PWSTR text, size_t size) {
    char narrow[INET6_ADDRSTRLEN];
    if (!inet_ntop(family, address, narrow, sizeof narrow))
        return compat_fail_null(WSAEAFNOSUPPORT);
    return text && compat_copy_wide(narrow, text, size) < size
               ? text
               : compat_fail_null(ERROR_INVALID_PARAMETER);
}

WCHAR *gai_strerrorW(int error) {
    static _Thread_local WCHAR text[128];
    compat_copy_wide(gai_strerrorA(error), text, ARRAYSIZE(text));
    return text;
}

void FreeAddrInfoW(PADDRINFOW found) {
    while (found) {
        PADDRINFOW next = found->ai_next;
        free(found->ai_canonname);
        free(found);
        found = next;
    }
}

/* Each entry has its address behind it, in the same allocation. */
static bool widen_addresses(const struct addrinfo *from, PADDRINFOW *to) {
    for (; from; from = from->ai_next, to = &(*to)->ai_next) {
        if (!(*to = malloc(sizeof **to + from->ai_addrlen)))
            return false;
        **to = (ADDRINFOW){from->ai_flags,
                           from->ai_family,
                           from->ai_socktype,
                           from->ai_protocol,
                           from->ai_addrlen,
                           NULL,
                           memcpy(*to + 1, from->ai_addr, from->ai_addrlen),
                           NULL};
        if (!compat_widen(from->ai_canonname, &(*to)->ai_canonname))
            return false;
    }
    return true;
}

int GetAddrInfoW(PCWSTR host, PCWSTR service, const ADDRINFOW *hints, PADDRINFOW *found) {
    char *narrow_host = NULL, *narrow_service = NULL;
    struct addrinfo narrow_hints = {0}, *list = NULL;
    if (hints)
        narrow_hints = (struct addrinfo){.ai_flags = hints->ai_flags,
                                         .ai_family = hints->ai_family,
                                         .ai_socktype = hints->ai_socktype,
                                         .ai_protocol = hints->ai_protocol};
    int error = compat_narrow(host, &narrow_host) && compat_narrow(service, &narrow_service)
                    ? quern_iocp_getaddrinfo(narrow_host, narrow_service,
                                             hints ? &narrow_hints : NULL, found ? &list : NULL)
                    : WSA_NOT_ENOUGH_MEMORY;
    PADDRINFOW wide = NULL;
    if (error == 0 && !widen_addresses(list, &wide)) {
        FreeAddrInfoW(wide);
        wide = NULL;
        WSASetLastError(error = WSA_NOT_ENOUGH_MEMORY);
    }
    if (found)
        *found = wide;
    if (list)
        freeaddrinfo(list);
    free(narrow_host);
    free(narrow_service);
    return error;
}

int GetNameInfoW(const struct sockaddr *address, int size, PWSTR host, DWORD host_size,
                 PWSTR service, DWORD service_size, int flags) {
    char narrow_host[1025], narrow_service[32];
    int error = quern_iocp_getnameinfo(
        address, size, host ? narrow_host : NULL, host ? sizeof narrow_host : 0,
        service ? narrow_service : NULL, service ? sizeof narrow_service : 0, flags);
    if (error == 0 &&
        ((host && compat_copy_wide(narrow_host, host, host_size) >= host_size) ||
         (service && compat_copy_wide(narrow_service, service, service_size) >= service_size)))
        WSASetLastError(error = WSAEFAULT);
    return error;
}
