#include "observe/describe.h"

#include "stream/handle.h"

#include <inttypes.h>
#include <quern/handle.h>
#include <quern/net.h>

void describe_handle(struct text *text, quern_handle *handle) {
    static const char *const kinds[] = {[ENDPOINT_STREAM] = "stream",
                                        [ENDPOINT_LISTENER] = "listener",
                                        [ENDPOINT_DATAGRAM] = "datagram socket",
                                        [ENDPOINT_FOREIGN] = "foreign descriptor",
                                        [ENDPOINT_FILE] = "file"};
    quern_native native;
    quern_address address;
    char room[QUERN_ADDRESS_TEXT_SIZE];
    text_add(text, "%s", kinds[handle->endpoint.kind]);
    if (quern_handle_native(handle, &native) == 0)
        text_add(text, " %" PRIdPTR, (intptr_t)native);
    if (quern_local_address(handle, &address) == 0)
        text_add(text, " at %s", quern_address_format(&address, room));
    if (quern_peer_address(handle, &address) == 0)
        text_add(text, " with %s", quern_address_format(&address, room));
}

void describe_code(struct text *text, any_fn *function) {
    char path[DESCRIPTION_BYTES - 32];
    uintptr_t address = (uintptr_t)function;
    if (system_locate_code(address, path, sizeof path, &address))
        text_add(text, "%s+", path);
    text_add(text, "0x%" PRIxPTR, address);
}
