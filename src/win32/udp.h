/* What goes beside a datagram's data in Winsock: control messages, and the options for them. */
#ifndef WIN32_UDP_H
#define WIN32_UDP_H

#include "win32/iocp.h"

/* Room for Quern's control messages, and for those that a program's options add. */
union udp_control {
    WSACMSGHDR aligned;
    char bytes[512];
};

/* Has each datagram that arrives from now on come with its destination and its ECN. */
void udp_ask_for_control(SOCKET socket);

/* `message->peer` has been stored. */
void udp_read_control(WSAMSG *header, quern_message *message);

/* For a datagram that has a message. The result is empty if nothing needs saying. */
WSABUF udp_write_control(union udp_control *room, const struct endpoint *endpoint,
                         const struct datagram *datagram);

#endif
