#include "common/resolve.h"

#include <uv.h>

static void collect(const struct addrinfo *entry, int family, uint16_t port,
                    struct addresses *found) {
    for (; entry != NULL && found->count < ADDRESSES_MOST; entry = entry->ai_next) {
        char text[QUERN_ADDRESS_TEXT_SIZE];
        if (entry->ai_family == family && uv_ip_name(entry->ai_addr, text, sizeof text) == 0 &&
            quern_address_parse(&found->list[found->count], text, port) == 0)
            found->count++;
    }
}

const char *resolve(const char *host, uint16_t port, struct addresses *found) {
    found->count = quern_address_parse(&found->list[0], host, port) == 0;
    if (found->count > 0)
        return NULL;

    /* Without a callback the lookup runs on this thread, but libuv still wants a loop. */
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status < 0)
        return uv_strerror(status);
    uv_getaddrinfo_t request;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    status = uv_getaddrinfo(&loop, &request, NULL, host, NULL, &hints);
    uv_loop_close(&loop);
    if (status < 0)
        return uv_strerror(status);

    collect(request.addrinfo, AF_INET, port, found);
    collect(request.addrinfo, AF_INET6, port, found);
    uv_freeaddrinfo(request.addrinfo);
    return found->count > 0 ? NULL : uv_strerror(UV_EAI_NODATA);
}
