/** @file
 *  Status codes.
 *
 *  @snippet core.c status.h */
#ifndef QUERN_STATUS_H
#define QUERN_STATUS_H

#include <quern/types.h>

QUERN_BEGIN_DECLS

/** What a call or an operation reports. Errors are negative, and have the same name and value on
 *  every OS. */
enum quern_status {
    QUERN_OK = 0,             /**< Success. */
    QUERN_ECLOSED = -1,       /**< The handle or object is closed. */
    QUERN_EINFLIGHT = -2,     /**< The operation is already in flight. */
    QUERN_EFORKED = -3,       /**< The runtime belongs to the parent process. */
    QUERN_EDEADLK = -4,       /**< The call would wait for the thread that made it. */
    QUERN_EUNKNOWN = -5,      /**< The OS reported an error that Quern has no name for. */
    QUERN_EACCES = -6,        /**< Permission denied. */
    QUERN_EADDRINUSE = -7,    /**< Address already in use. */
    QUERN_EADDRNOTAVAIL = -8, /**< Address not available. */
    QUERN_EAFNOSUPPORT = -9,  /**< Address family not supported. */
    QUERN_EAGAIN = -10,       /**< Not possible now; try again later. */
    QUERN_EBADF = -11,        /**< Bad descriptor, or not open for this kind of access. */
    QUERN_EBUSY = -12,        /**< Resource busy or locked. */
    QUERN_ECANCELED = -13,    /**< Cancelled. */
    QUERN_ECONNABORTED = -14, /**< Connection aborted. */
    QUERN_ECONNREFUSED = -15, /**< Connection refused. */
    QUERN_ECONNRESET = -16,   /**< Connection reset by the peer. */
    QUERN_EDESTADDRREQ = -17, /**< Destination address required. */
    QUERN_EEXIST = -18,       /**< File exists. */
    QUERN_EFAULT = -19,       /**< Bad memory address. */
    QUERN_EFBIG = -20,        /**< File too large. */
    QUERN_EHOSTUNREACH = -21, /**< Host unreachable. */
    QUERN_EINVAL = -22,       /**< Invalid argument. */
    QUERN_EIO = -23,          /**< Input or output error. */
    QUERN_EISCONN = -24,      /**< Already connected. */
    QUERN_EISDIR = -25,       /**< Is a directory. */
    QUERN_ELOOP = -26,        /**< Too many symbolic links. */
    QUERN_EMFILE = -27,       /**< The process has too many open files. */
    QUERN_EMSGSIZE = -28,     /**< Message too long. */
    QUERN_ENAMETOOLONG = -29, /**< Name too long. */
    QUERN_ENETDOWN = -30,     /**< Network is down. */
    QUERN_ENETUNREACH = -31,  /**< Network unreachable. */
    QUERN_ENFILE = -32,       /**< The system has too many open files. */
    QUERN_ENOBUFS = -33,      /**< A queue or buffer is full. */
    QUERN_ENODEV = -34,       /**< No such device. */
    QUERN_ENOENT = -35,       /**< No such file or directory. */
    QUERN_ENOMEM = -36,       /**< Out of memory. */
    QUERN_ENOPROTOOPT = -37,  /**< No such option for this protocol. */
    QUERN_ENOSPC = -38,       /**< No space left on the device. */
    QUERN_ENOSYS = -39,       /**< Not implemented by this system. */
    QUERN_ENOTCONN = -40,     /**< Not connected. */
    QUERN_ENOTDIR = -41,      /**< Not a directory. */
    QUERN_ENOTEMPTY = -42,    /**< Directory not empty. */
    QUERN_ENOTSOCK = -43,     /**< Not a socket. */
    QUERN_ENOTSUP = -44,      /**< Not supported. */
    QUERN_ENXIO = -45,        /**< No such device or address. */
    QUERN_EPERM = -46,        /**< Operation not permitted. */
    QUERN_EPIPE = -47,        /**< The sending direction is shut down or broken. */
    QUERN_EROFS = -48,        /**< Read-only file system. */
    QUERN_ESPIPE = -49,       /**< Not seekable. */
    QUERN_ESRCH = -50,        /**< No such process. */
    QUERN_ETIMEDOUT = -51,    /**< Timed out. */
    QUERN_EXDEV = -52,        /**< Not on the same file system. */
    QUERN_EEOF = -53,         /**< The file or stream ended too soon. */
    QUERN_ENONAME = -54,      /**< No such host or service. */
    QUERN_ELOOKUP = -55,      /**< The name service failed. */
    QUERN_ETLS = -56,         /**< TLS failed, or the peer broke its rules. */
    QUERN_ENOTTLS = -57,      /**< The peer does not speak TLS. */
    QUERN_ETRUNCATED = -58,   /**< The stream was truncated: it ended without closing TLS. */
    QUERN_ETLSMISMATCH = -59, /**< No TLS version, cipher or protocol in common. */
    QUERN_ECERT = -60,        /**< The certificate or key is not valid for this use. */
    QUERN_ECERTEXPIRED = -61, /**< The certificate has expired or is not yet valid. */
    QUERN_ECERTNAME = -62,    /**< The certificate is for another name. */
    QUERN_ECERTSIGNER = -63,  /**< The certificate has an unknown signer. */
    QUERN_ECERTMISSING = -64, /**< The peer gave no certificate. */
    QUERN_ECERTREFUSED = -65, /**< The peer refused our certificate, or wants one. */
    QUERN_EKEYMISMATCH = -66, /**< The key does not match the certificate. */
    QUERN_ENOTRUST = -67,     /**< This system has no trusted certificates; give a CA file. */
    /** No room for another fiber's stack: the process is out of address space or of mappings. */
    QUERN_ENOSTACK = -68,
};

/** The name of @p status, such as `"ECONNRESET"`. The string is static. Any thread. */
QUERN_API const char *quern_status_name(int status);

/** A short description of @p status. The string is static. Any thread. */
QUERN_API const char *quern_strerror(int status);

QUERN_END_DECLS

#endif
