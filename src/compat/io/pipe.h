/* Pipes.
 *
 * The two ends share a Unix stream socket, which carries a frame for each write. The process that
 * made a name's instances listens on a socket for that name, and answers each client at once: with
 * an instance, or with the reason why there is none.
 *
 *   listening -> connected -> broken (the other end has closed) -> disconnected -> listening
 *
 * The lock of the names is taken before a pipe's. */
#ifndef COMPAT_PIPE_H
#define COMPAT_PIPE_H

#include "compat/io/channel.h"

#include <sys/un.h>

enum pipe_state {
    PIPE_IS_LISTENING,
    PIPE_IS_CONNECTED,
    PIPE_IS_BROKEN,
    PIPE_IS_DISCONNECTED
};

/* What both ends know of an instance. */
struct pipe_facts {
    DWORD access; /* PIPE_ACCESS_ bits. */
    DWORD type;   /* PIPE_TYPE_BYTE or PIPE_TYPE_MESSAGE. */
    DWORD out_size, in_size;
    DWORD instances, most_instances;
    DWORD timeout_ms;
    DWORD server_process, client_process;
};

struct pipe {
    struct channel channel;
    /* Fixed. */
    bool is_server, readable, writable;
    struct sockaddr_un address; /* Its path is empty for an anonymous pipe. */

    /* Guarded by the lock of the names. */
    struct pipe_name *name;
    struct link in_name;

    struct pipe_facts facts;
    enum pipe_state state;
    DWORD mode;                         /* PIPE_NOWAIT and PIPE_READMODE_MESSAGE. */
    struct pipe_connection *connection; /* While it is connected or broken. */
    struct link connects, reads, flushes;
};

/* What a client says first. */
struct pipe_greeting {
    enum {
        PIPE_OPEN,
        PIPE_AWAIT /* If every instance is busy, a second answer follows when one is not. */
    } wish;
    DWORD access; /* The PIPE_ACCESS_ bits that the instance needs. */
    DWORD process;
};

struct pipe_answer {
    NTSTATUS status;
    struct pipe_facts facts;
};

/* pipe.c */
struct pipe *compat_pipe_create(const struct pipe_facts *facts, bool is_server, bool overlapped);
/* Finishes each request in one of a pipe's lists. */
void compat_pipe_finish_all(struct link *requests, NTSTATUS status);

/* pipe_address.c */
bool compat_is_pipe_name(const char *name);
NTSTATUS compat_pipe_address(const char *name, struct sockaddr_un *address);
/* Listens at `address`, unless another process does. */
NTSTATUS compat_pipe_listen(const struct sockaddr_un *address, quern_handle **listener);

/* pipe_server.c. The pipe's lock must not be held. */
void compat_pipe_leave_name(struct pipe *pipe);

/* pipe_client.c */
HANDLE compat_pipe_open(const char *name, DWORD access, DWORD flags);
NTSTATUS compat_pipe_count_instances(const struct sockaddr_un *address, DWORD *count);

/* pipe_transfer.c. These need the pipe's lock. */
/* Takes over `native`, even if it fails. */
NTSTATUS compat_pipe_attach(struct pipe *pipe, quern_handle *native);
/* The same for a descriptor. */
NTSTATUS compat_pipe_adopt(struct pipe *pipe, int descriptor);
/* Drops the connection and what is unread. Unless it is `closing`, the other end does so too. */
void compat_pipe_detach(struct pipe *pipe, bool closing);
/* Takes in what has arrived, and finishes the requests that waited for it. */
void compat_pipe_advance(struct pipe *pipe);
NTSTATUS compat_pipe_transfer(struct pipe *pipe, enum direction direction, quern_slice data,
                              struct notice notice, DWORD *bytes);
NTSTATUS compat_pipe_flush(struct pipe *pipe);

#endif
