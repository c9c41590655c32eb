#include "win32/status.h"

#include "base/status.h"

enum {
    DISK_QUOTA_EXCEEDED = 1295 /* MinGW lacks its name. */
};

/* These are the codes that libuv does not know, or names otherwise than Unix would. */
int status_from_windows(DWORD error) {
    switch (error) {
    case ERROR_ACCESS_DENIED:
        return QUERN_EACCES;
    case ERROR_USER_MAPPED_FILE:
        return QUERN_EBUSY;
    case ERROR_DUP_NAME:
        return QUERN_EADDRINUSE;
    case ERROR_INVALID_NETNAME:
        return QUERN_EADDRNOTAVAIL;
    case ERROR_CONNECTION_INVALID:
    case ERROR_UNEXP_NET_ERR:
        return QUERN_ENOTCONN;
    case ERROR_PORT_UNREACHABLE:
        return QUERN_ECONNREFUSED;
    case WSAENETRESET:
        return QUERN_ECONNRESET;
    case ERROR_NOACCESS:
    case ERROR_INVALID_USER_BUFFER:
        return QUERN_EFAULT;
    case ERROR_FILE_TOO_LARGE:
        return QUERN_EFBIG;
    case ERROR_HOST_DOWN:
    case WSAEHOSTDOWN:
        return QUERN_EHOSTUNREACH;
    case ERROR_NO_UNICODE_TRANSLATION:
        return QUERN_EINVAL;
    case WSAENETDOWN:
        return QUERN_ENETDOWN;
    case ERROR_DELETE_PENDING:
        return QUERN_ENOENT;
    case ERROR_NO_SYSTEM_RESOURCES:
    case ERROR_WORKING_SET_QUOTA:
    case ERROR_NOT_ENOUGH_QUOTA:
        return QUERN_ENOMEM;
    case ERROR_NO_DATA: /* The pipe's other end is closed. From 1.49, libuv says EAGAIN. */
        return QUERN_EPIPE;
    case WSAENOPROTOOPT:
        return QUERN_ENOPROTOOPT;
    case DISK_QUOTA_EXCEEDED:
        return QUERN_ENOSPC;
    case WSAEOPNOTSUPP:
        return QUERN_ENOTSUP;
    default:
        return status_from_system((int)error);
    }
}

int transfer_status(DWORD error, enum direction direction) {
    if (error == ERROR_HANDLE_EOF || error == ERROR_BROKEN_PIPE ||
        error == ERROR_PIPE_NOT_CONNECTED)
        return direction == DIRECTION_IN ? 0 : QUERN_EPIPE;
    return error == ERROR_ACCESS_DENIED ? QUERN_EBADF : status_from_windows(error);
}
