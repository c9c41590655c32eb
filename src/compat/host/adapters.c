/* Network adapters. */
#include "compat/status.h"

#include <corecrt.h>
#include <iphlpapi.h>
#include <net/if.h>
#include <uv.h>

static bool is_listed(const uv_interface_address_t *interface) {
    return !interface->is_internal && interface->address.address4.sin_family == AF_INET;
}

static void describe(const uv_interface_address_t *interface, IP_ADAPTER_INFO *adapter) {
    *adapter = (IP_ADAPTER_INFO){.Index = if_nametoindex(interface->name),
                                 .AddressLength = sizeof interface->phys_addr};
    snprintf(adapter->AdapterName, sizeof adapter->AdapterName, "%s", interface->name);
    snprintf(adapter->Description, sizeof adapter->Description, "%s", interface->name);
    memcpy(adapter->Address, interface->phys_addr, sizeof interface->phys_addr);
    IP_ADDR_STRING *list = &adapter->IpAddressList;
    uv_ip4_name(&interface->address.address4, list->IpAddress.String, sizeof list->IpAddress);
    uv_ip4_name(&interface->netmask.netmask4, list->IpMask.String, sizeof list->IpMask);
}

ULONG GetAdaptersInfo(PIP_ADAPTER_INFO adapters, PULONG size) {
    uv_interface_address_t *interfaces;
    int count;
    if (!size)
        return ERROR_INVALID_PARAMETER;
    if (uv_interface_addresses(&interfaces, &count) < 0)
        return ERROR_NOT_SUPPORTED;
    ULONG listed = 0, room = adapters ? *size / (ULONG)sizeof *adapters : 0;
    for (int i = 0; i < count; i++) {
        if (!is_listed(&interfaces[i]) || listed++ >= room)
            continue;
        describe(&interfaces[i], &adapters[listed - 1]);
        if (listed > 1)
            adapters[listed - 2].Next = &adapters[listed - 1];
    }
    uv_free_interface_addresses(interfaces, count);
    if (listed <= room)
        return listed != 0 ? NO_ERROR : ERROR_NO_DATA;
    *size = listed * (ULONG)sizeof *adapters;
    return ERROR_BUFFER_OVERFLOW;
}

/* A row of /proc/net/dev has the name, eight counters of input, and then those of output. */
ULONG GetIfEntry(PMIB_IFROW row) {
    char name[IF_NAMESIZE], line[512];
    if (!row || !if_indextoname(row->dwIndex, name))
        return row ? ERROR_FILE_NOT_FOUND : ERROR_INVALID_PARAMETER;
    FILE *file = fopen("/proc/net/dev", "re");
    ULONG error = ERROR_NOT_SUPPORTED;
    while (file && error != NO_ERROR && fgets(line, sizeof line, file)) {
        char *at = strchr(line, ':');
        if (!at || (*at++ = '\0', strcmp(line + strspn(line, " "), name) != 0))
            continue;
        DWORD counters[9];
        for (size_t i = 0; i < ARRAYSIZE(counters); i++)
            counters[i] = (DWORD)strtoull(at, &at, 10);
        row->dwInOctets = counters[0];
        row->dwOutOctets = counters[8];
        error = NO_ERROR;
    }
    if (file)
        fclose(file);
    return error;
}
