/* The simulated name service: one table, which all hosts share. */
#include "sim/socket.h"

#include <quern/resolve.h>

struct host_name {
    char name[QUERN_HOST_NAME_SIZE];
    quern_address address;
};

/* As DNS compares them, without the dot that may end an absolute name. */
static int spell(const char *name, char ascii[QUERN_HOST_NAME_SIZE]) {
    int status = quern_host_name_to_ascii(name, ascii);
    size_t length = status == 0 ? strlen(ascii) : 0;
    if (length != 0 && ascii[length - 1] == '.')
        ascii[length - 1] = '\0';
    return status;
}

int quern_sim_add_name(quern_sim *sim, const char *name, const char *address) {
    struct host_name added;
    if (!sim_is_current(sim) || !name || !address || spell(name, added.name) < 0 ||
        *added.name == '\0' || quern_address_parse(&added.address, address, 0) < 0)
        return QUERN_EINVAL;
    for (size_t i = 0; i < sim->name_count; i++)
        if (strcmp(sim->names[i].name, added.name) == 0 &&
            sim_same_ip(&sim->names[i].address, &added.address))
            return 0;
    sim->names = sim_resize(sim->names, (sim->name_count + 1) * sizeof added);
    sim->names[sim->name_count++] = added;
    return 0;
}

int quern_sim_remove_name(quern_sim *sim, const char *name) {
    char ascii[QUERN_HOST_NAME_SIZE];
    if (!sim_is_current(sim) || !name || spell(name, ascii) < 0)
        return QUERN_EINVAL;
    size_t count = sim->name_count;
    sim->name_count = 0;
    for (size_t i = 0; i < count; i++)
        if (strcmp(sim->names[i].name, ascii) != 0)
            sim->names[sim->name_count++] = sim->names[i];
    return sim->name_count == count ? QUERN_ENONAME : 0;
}

static int look_up(void) {
    int status = sim_chance(sim_faults()->lookup_failures) ? QUERN_ELOOKUP : 0;
    sim_note("lookup", 0, status);
    return status;
}

int sim_find_addresses(const char *name, const quern_address *wanted, quern_address *addresses,
                       size_t capacity, size_t *count) {
    const quern_sim *sim = sim_current();
    char ascii[QUERN_HOST_NAME_SIZE];
    int status = spell(name, ascii);
    if (status == 0)
        status = look_up();
    *count = 0;
    for (size_t i = 0; status == 0 && i < sim->name_count && *count < capacity; i++) {
        const struct host_name *known = &sim->names[i];
        if (strcmp(known->name, ascii) == 0 &&
            (wanted->family == 0 || wanted->family == known->address.family)) {
            addresses[*count] = known->address;
            addresses[(*count)++].port = wanted->port;
        }
    }
    return status;
}

int sim_find_name(const quern_address *address, char *name) {
    const quern_sim *sim = sim_current();
    int status = look_up();
    for (size_t i = 0; status == 0 && i < sim->name_count; i++) {
        if (sim_same_ip(&sim->names[i].address, address)) {
            memcpy(name, sim->names[i].name, strlen(sim->names[i].name) + 1);
            return 0;
        }
    }
    return status < 0 ? status : QUERN_ENONAME;
}
