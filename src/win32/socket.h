/* Making and closing sockets. */
#ifndef WIN32_SOCKET_H
#define WIN32_SOCKET_H

#include "win32/iocp.h"

/* A socket, overlapped and not inherited; or INVALID_SOCKET. */
SOCKET winsock_create(int family, int type, int protocol);
int winsock_stop_blocking(SOCKET socket);

/* Each provider has its own AcceptEx, ConnectEx and TransmitFile. */
bool winsock_find_extension(SOCKET socket, GUID name, void *function, DWORD size);

/* Fills in what the attachment needs to know of a socket's provider. */
int winsock_describe(const struct endpoint *endpoint, struct attachment *attachment);
void winsock_close(SOCKET socket, bool reset);

/* Members of `struct system_calls`. */
int winsock_open(struct backend *backend, const struct socket_plan *plan,
                 struct endpoint *endpoint);
bool winsock_has_failed(const struct endpoint *endpoint);
int winsock_adopt(struct endpoint *endpoint);
int winsock_option(const struct endpoint *endpoint, quern_option option, bool set, uint64_t *value);
int winsock_address(const struct endpoint *endpoint, bool peer, quern_address *address);

#endif
