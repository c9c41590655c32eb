/* Name lookup: the system's, with Winsock's errors. */
#include "compat/handle.h"

#include <ws2tcpip.h>

static int translate(int error) {
    switch (error) {
    case EAI_AGAIN:
        return WSATRY_AGAIN;
    case EAI_BADFLAGS:
        return WSAEINVAL;
    case EAI_FAIL:
    case EAI_SYSTEM:
        return WSANO_RECOVERY;
    case EAI_FAMILY:
        return WSAEAFNOSUPPORT;
    case EAI_MEMORY:
        return WSA_NOT_ENOUGH_MEMORY;
    case EAI_OVERFLOW:
        return WSAEFAULT;
    case EAI_SERVICE:
        return WSATYPE_NOT_FOUND;
    case EAI_SOCKTYPE:
        return WSAESOCKTNOSUPPORT;
    default:
        return WSAHOST_NOT_FOUND;
    }
}

static int end_lookup(int error) {
    quern_port_block_end();
    if (error != 0)
        WSASetLastError(translate(error));
    return error == 0 ? 0 : WSAGetLastError();
}

/* Windows lists the families in one order whether or not a lookup is passive, and programs make an
 * accepting socket from the first result of one kind and the listener from that of the other. */
static void order_as_if_active(const char *service, struct addrinfo hints, struct addrinfo **list) {
    struct addrinfo *active;
    hints.ai_flags &= ~AI_PASSIVE;
    if (getaddrinfo(NULL, service, &hints, &active) != 0)
        return;
    struct addrinfo *others = NULL, **others_end = &others;
    while (*list) {
        struct addrinfo *entry = *list;
        if (entry->ai_family == active->ai_family) {
            list = &entry->ai_next;
        } else {
            *list = entry->ai_next;
            *others_end = entry;
            others_end = &entry->ai_next;
        }
    }
    *others_end = NULL;
    *list = others;
    freeaddrinfo(active);
}

int quern_iocp_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                           struct addrinfo **found) {
    quern_port_block_begin();
    int error = found ? getaddrinfo(host, service, hints, found) : EAI_BADFLAGS;
    if (error == 0 && !host && hints && (hints->ai_flags & AI_PASSIVE))
        order_as_if_active(service, *hints, found);
    return end_lookup(error);
}

int quern_iocp_getnameinfo(const struct sockaddr *address, int size, char *host, DWORD host_size,
                           char *service, DWORD service_size, int flags) {
    quern_port_block_begin();
    return end_lookup(
        getnameinfo(address, (socklen_t)size, host, host_size, service, service_size, flags));
}

/* Winsock's answers belong to the calling thread; the system's are shared. */
struct hostent *quern_iocp_gethostbyname(const char *name) {
    static _Thread_local struct {
        struct hostent entry;
        struct in_addr addresses[16];
        char *list[17], *no_aliases, name[256];
    } answer;
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, *found = NULL;
    if (name && *name)
        snprintf(answer.name, sizeof answer.name, "%s", name);
    else
        gethostname(answer.name, sizeof answer.name - 1);
    if (quern_iocp_getaddrinfo(answer.name, NULL, &hints, &found) != 0)
        return NULL;
    size_t count = 0;
    for (struct addrinfo *next = found; next && count < ARRAYSIZE(answer.addresses);
         next = next->ai_next, count++) {
        answer.addresses[count] = ((struct sockaddr_in *)(void *)next->ai_addr)->sin_addr;
        answer.list[count] = (char *)&answer.addresses[count];
    }
    answer.list[count] = NULL;
    freeaddrinfo(found);
    answer.entry = (struct hostent){answer.name, &answer.no_aliases, AF_INET,
                                    sizeof(struct in_addr), answer.list};
    return &answer.entry;
}

char *quern_iocp_inet_ntoa(struct in_addr address) {
    static _Thread_local char text[INET_ADDRSTRLEN];
    return (char *)inet_ntop(AF_INET, &address, text, sizeof text);
}

char *gai_strerrorA(int error) {
    static _Thread_local char text[80];
    if (!FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_MAX_WIDTH_MASK, NULL,
                        (DWORD)error, 0, text, sizeof text, NULL))
        snprintf(text, sizeof text, "Error %d.", error);
    return text;
}
