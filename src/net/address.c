#include "net/address.h"

#include <quern/status.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

bool address_is_mapped(const quern_address *address) {
    return address->family == QUERN_IPV6 &&
           memcmp(address->bytes, mapped_prefix, sizeof mapped_prefix) == 0;
}

const uint8_t *address_ipv4_bytes(const quern_address *address) {
    if (address->family == QUERN_IPV4)
        return address->bytes;
    return address_is_mapped(address) ? address->bytes + sizeof mapped_prefix : NULL;
}

void address_store_local(quern_message *message, const void *bytes, size_t size,
                         uint32_t interface_index) {
    quern_address local = {.family = message->peer.family};
    size_t start = size == 4 && local.family == QUERN_IPV6 ? sizeof mapped_prefix : 0;
    memcpy(local.bytes, mapped_prefix, start);
    memcpy(local.bytes + start, bytes, size);
    const uint8_t *v4 = address_ipv4_bytes(&local);
    if (!v4 && local.bytes[0] == 0xfe && (local.bytes[1] & 0xc0) == 0x80)
        local.scope = interface_index;
    bool is_group = v4 ? (v4[0] & 0xf0) == 0xe0 || v4[0] == 0xff : local.bytes[0] == 0xff;
    message->local = is_group ? (quern_address){0} : local;
}

/* libuv takes a zone as an interface's name on Unix and as its number on Windows; Quern takes the
 * number everywhere, since that is what it prints. */
static int parse_v6(quern_address *address, const char *text, int port) {
    struct sockaddr_in6 v6;
    if (uv_ip6_addr(text, port, &v6) != 0)
        return QUERN_EINVAL;
    const char *zone = strchr(text, '%');
    if (zone && v6.sin6_scope_id == 0) {
        char *end;
        unsigned long long number = strtoull(zone + 1, &end, 10);
        if (zone[1] < '0' || zone[1] > '9' || *end != '\0' || number > UINT32_MAX)
            return QUERN_EINVAL;
        v6.sin6_scope_id = (uint32_t)number;
    }
    return address_from_system((struct sockaddr *)&v6, address);
}

int quern_address_parse(quern_address *address, const char *host, long port) {
    char bare[QUERN_ADDRESS_TEXT_SIZE];
    union socket_address system;
    host = host ? host : "127.0.0.1";
    size_t length = strlen(host);
    if (!address || port < 0 || port > (long)UINT16_MAX || length >= sizeof bare)
        return QUERN_EINVAL;
    if (uv_ip4_addr(host, (int)port, &system.v4) == 0)
        return address_from_system(&system.any, address);
    if (host[0] == '[' && host[length - 1] == ']') {
        memcpy(bare, host + 1, length - 2);
        bare[length - 2] = '\0';
        host = bare;
    }
    return parse_v6(address, host, (int)port);
}

char *quern_address_format(const quern_address *address, char text[QUERN_ADDRESS_TEXT_SIZE]) {
    char host[48] = "?", zone[12] = "";
    bool v6 = address->family == QUERN_IPV6;
    if (v6 || address->family == QUERN_IPV4)
        uv_inet_ntop(v6 ? AF_INET6 : AF_INET, address->bytes, host, sizeof host);
    if (v6 && address->scope != 0)
        snprintf(zone, sizeof zone, "%%%lu", (unsigned long)address->scope);
    snprintf(text, QUERN_ADDRESS_TEXT_SIZE, v6 ? "[%s%s]:%u" : "%s%s:%u", host, zone,
             (unsigned)address->port);
    return text;
}
