/** @file
 *  Looking names up, and connecting by name.
 *
 *  @snippet networking.c resolve.h
 *
 *  Lookups go through the OS's resolver, on at most half of the blocking pool's threads, so slow
 *  ones do not hold up files or other blocking work. Past quern_config::blocking_queue_limit
 *  waiting lookups, a new one fails with `QUERN_ENOBUFS`.
 *
 *  A cancel or deadline completes the operation at once, even while the resolver runs, and its
 *  memory is not touched afterwards. The resolver itself cannot be interrupted: until it returns it
 *  keeps its thread, and shutdown reports it among quern_shutdown_report::blocking_jobs.
 *
 *  A name that does not exist gives `QUERN_ENONAME`; a resolver that fails or gets no answer gives
 *  `QUERN_ELOOKUP`, or `QUERN_EMFILE`, `QUERN_ENFILE` or `QUERN_ENOMEM` if it is known to have run
 *  out of descriptors or memory. */
#ifndef QUERN_RESOLVE_H
#define QUERN_RESOLVE_H

#include <quern/net.h>

QUERN_BEGIN_DECLS

/** Enough room for any host name, with its terminator. */
#define QUERN_HOST_NAME_SIZE 256

/** Starts finding the addresses of @p host, which is UTF-8 and is copied. The first @p capacity of
 *  them are stored in @p addresses, each once, with @p port, in the OS's order of preference.
 *  @p family is a ::quern_family, or 0 for both. What quern_address_parse() accepts needs no
 *  resolver.
 *
 *  An international name may be in any letter case, with its accents composed or not. It is mapped
 *  as in the nontransitional processing of UTS #46, and then encoded in Punycode.
 *  @completion `op->bytes` is how many addresses were stored: at least 1 on success. `op->status`
 *  is 0; `QUERN_ENONAME`; `QUERN_ELOOKUP`; `QUERN_EMFILE`; `QUERN_ENFILE`; `QUERN_ENOBUFS`;
 *  `QUERN_ENAMETOOLONG`; or `QUERN_EINVAL` for another family, a port that is not 0 to 65535, a
 *  @p capacity of 0 or a @p host that is not UTF-8. */
QUERN_API int quern_resolve(quern_op *op, quern_executor *executor, const char *host, long port,
                            int family, quern_address *addresses, size_t capacity,
                            quern_op_fn *done);

/** Starts finding the name of @p address, which is copied, into @p name. Whoever owns an address
 *  chooses its name, so do not trust one without looking it up in turn.
 *  @completion `op->bytes` is the name's length. `op->status` is 0; `QUERN_ENONAME` if the address
 *  has no name; or another error of quern_resolve(). */
QUERN_API int quern_resolve_address(quern_op *op, quern_executor *executor,
                                    const quern_address *address, char name[QUERN_HOST_NAME_SIZE],
                                    quern_op_fn *done);

/** Spells @p host as DNS and certificates do: mapped and encoded as in quern_resolve(), and in
 *  lower case. Any thread.
 *  @return 0; `QUERN_EINVAL` if it is not UTF-8; `QUERN_ENAMETOOLONG`. */
QUERN_API int quern_host_name_to_ascii(const char *host, char ascii[QUERN_HOST_NAME_SIZE]);

/** Like quern_connect(), to any of the first 32 addresses of @p host. The operation's deadline and
 *  ticket cover the lookup and every attempt.
 *
 *  IPv6 and IPv4 addresses take turns, unless quern_socket_config::local settles the family. The
 *  next is tried as soon as an attempt fails, or beside it when it has gone unanswered for 250 ms
 *  (less, if the deadline would otherwise leave an address untried). The first to connect wins, and
 *  the others are closed.
 *  @completion As for quern_connect(); or `op->status` is an error of quern_resolve(). If all
 *  attempts fail it is the error of the last, except that a missing route or an unsupported family
 *  never hides another error. */
QUERN_API int quern_connect_by_name(quern_op *op, quern_executor *executor, const char *host,
                                    long port, const quern_socket_config *config,
                                    quern_op_fn *done);

QUERN_END_DECLS

#endif
