/* What the suites need from the OS itself: chiefly blocking loopback sockets that owe nothing to
 * Quern. Each family of systems has one file that implements it. Any thread may call these. */
#ifndef QUERN_TESTS_OS_H
#define QUERN_TESTS_OS_H

#include <quern/net.h>

#define OS_NO_SOCKET ((quern_native)-1)
/* Results of os_receive() beside a count. */
#define OS_RESET (-1)
#define OS_FAILED (-2)
/* Set on both ends of a test's connection, so that little data fills it. */
#define OS_SOCKET_BUFFER 65536

/* Starts the socket library, and allows as many descriptors as the OS will. */
void os_init(void);

/* Why @p test, or a step of one that has this name, cannot be judged on this system, or NULL. */
const char *os_known_defect(const char *test);

/* Each returns a socket whose calls give up after PATIENCE_NS, or OS_NO_SOCKET. os_listen() fills
 * in the port of @p address. */
quern_native os_listen(quern_address *address);
quern_native os_accept(quern_native listener);
quern_native os_connect(const quern_address *address);
quern_native os_datagram_socket(void);

/* Whether all of it was sent. */
bool os_send(quern_native socket, const void *data, size_t size);
/* How many bytes came, 0 at the end of the stream, OS_RESET or OS_FAILED. */
long os_receive(quern_native socket, void *data, size_t size);
/* Whether os_receive() would return at once. */
bool os_readable(quern_native socket);
uint16_t os_local_port(quern_native socket);
bool os_has_no_delay(quern_native socket);
bool os_has_keep_alive(quern_native socket);
void os_shutdown(quern_native socket);
void os_close(quern_native socket);
/* Closes with a reset. */
void os_reset(quern_native socket);

/* Whether a program that this process started would have @p native open. */
bool os_is_inherited(quern_native native);

/* What goes before a file's name to make that of a local listener, or NULL if a path is one. */
const char *os_local_prefix(void);
/* A file to which every write fails as on a full disk. It may be missing. */
const char *os_full_file(void);
/* Makes permissions bind even a process of the superuser, where that can be done; or undoes it. */
void os_obey_permissions(bool obey);

#endif
