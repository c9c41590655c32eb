/* net/resolver.h for Unix systems. */
#include "net/resolver.h"

#include "base/status.h"

#include <errno.h>
#include <netdb.h>

/* `errno` was 0 before the lookup. A resolver that could not open its files or its socket may say
 * that the name does not exist, as glibc's does, and leaves the real cause only there. */
static int status_of(int error) {
    if (error == 0)
        return 0;
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        return status_from_system(errno);
    switch (error) {
    case EAI_NONAME:
#if defined(EAI_NODATA) && EAI_NODATA != EAI_NONAME
    case EAI_NODATA:
#endif
#ifdef EAI_ADDRFAMILY
    case EAI_ADDRFAMILY:
#endif
        return QUERN_ENONAME;
    case EAI_MEMORY:
        return QUERN_ENOMEM;
    case EAI_OVERFLOW:
        return QUERN_ENAMETOOLONG;
    default:
        return QUERN_ELOOKUP;
    }
}

int resolver_find_addresses(const char *host, const struct addrinfo *hints,
                            struct addrinfo **entries) {
    errno = 0;
    return status_of(getaddrinfo(host, NULL, hints, entries));
}

void resolver_free(struct addrinfo *entries) {
    freeaddrinfo(entries);
}

int resolver_find_name(const quern_address *address, char name[QUERN_HOST_NAME_SIZE]) {
    union socket_address system;
    socklen_t size = (socklen_t)address_to_system(address, &system);
    errno = 0;
    return status_of(
        getnameinfo(&system.any, size, name, QUERN_HOST_NAME_SIZE, NULL, 0, NI_NAMEREQD));
}
