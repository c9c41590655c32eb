/* net/resolver.h for Windows. The backend has started Winsock. */
#include "net/resolver.h"

static int status_of(int error) {
    switch (error) {
    case 0:
        return 0;
    case WSAHOST_NOT_FOUND:
    case WSANO_DATA:
        return QUERN_ENONAME;
    case WSA_NOT_ENOUGH_MEMORY:
        return QUERN_ENOMEM;
    case WSAEMFILE:
        return QUERN_EMFILE;
    default:
        return QUERN_ELOOKUP;
    }
}

int resolver_find_addresses(const char *host, const struct addrinfo *hints,
                            struct addrinfo **entries) {
    return status_of(getaddrinfo(host, NULL, hints, entries));
}

void resolver_free(struct addrinfo *entries) {
    freeaddrinfo(entries);
}

/* The narrow call would answer in the system's code page. */
int resolver_find_name(const quern_address *address, char name[QUERN_HOST_NAME_SIZE]) {
    union socket_address system;
    int size = address_to_system(address, &system);
    wchar_t wide[NI_MAXHOST];
    int status = status_of(GetNameInfoW(&system.any, size, wide, NI_MAXHOST, NULL, 0, NI_NAMEREQD));
    if (status == 0 &&
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, name, QUERN_HOST_NAME_SIZE, NULL, NULL) == 0)
        status = QUERN_ENAMETOOLONG;
    return status;
}
