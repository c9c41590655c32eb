#include "inspect.h"

#include "sockets/system.h"
#include "stream/handle.h"
#include "win32/backlog.h"

int inspect_backlog_argument(uint32_t backlog) {
    return socket_backlog_argument(backlog);
}

size_t inspect_waiting_clients(quern_handle *listener) {
    struct attachment *attachment = attachment_of(&listener->endpoint);
    size_t count = 0;
    spin_lock(&attachment->lock);
    for (size_t i = 0; i < BACKLOG_PLACES; i++)
        count += attachment->backlog->places[i].arrival != 0;
    spin_unlock(&attachment->lock);
    return count;
}

void *inspect_driver(quern_handle *socket) {
    return attachment_of(&socket->endpoint)->driver;
}
