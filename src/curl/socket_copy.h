/* What to watch in place of a socket of libcurl's.
 *
 * Several releases, 7.88 among them, close some sockets before they say to stop watching them. On
 * Unix another thread may have been given the number by then, and would lose its own events. */
#ifndef CURL_SOCKET_COPY_H
#define CURL_SOCKET_COPY_H

#include <quern/curl.h>

/* Returns a status. */
int socket_copy_open(curl_socket_t socket, quern_native *copy);
void socket_copy_close(quern_native copy);

/* Whether it is of a kind that one thread wakes another with: a pipe, an eventfd, or one of a pair
 * of sockets. False if that cannot be told from a connection. */
bool socket_is_wake_up(curl_socket_t socket);

#endif
