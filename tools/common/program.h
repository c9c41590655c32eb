/* The life of a program that has one runtime: start, listen, fail, stop.
 *
 *     program_start("name", NULL);
 *     program_serve(NULL, port, serve);
 *     return program_finish();
 */
#ifndef TOOLS_COMMON_PROGRAM_H
#define TOOLS_COMMON_PROGRAM_H

#include <quern.h>

/** Prints `NAME: MESSAGE` on standard error, as one line whatever the message quotes.
 *  @return false. */
bool program_complain(const char *name, const char *format, ...);

/** Raises the limit of open files, creates the runtime, and makes SIGINT and SIGTERM stop it.
 *  @p config may be NULL. On failure it prints why and exits with 1. */
quern_runtime *program_start(const char *name, const quern_config *config);

/** Whether SIGINT or SIGTERM has come. Long work on the main thread must check it. Any thread. */
bool program_is_interrupted(void);

/** Prints and flushes `listening on HOST:PORT (BACKEND, N workers)`.
 *  @return false, with `errno` set, if that cannot be written. */
bool program_announce(const quern_runtime *runtime, const quern_address *address);

/** Listens on @p host, an address or a name (NULL means 127.0.0.1), then calls program_announce().
 *  @p config may be NULL.
 *  @return the listener, or NULL after program_fail(). */
quern_handle *program_listen(quern_executor *executor, const char *host, uint16_t port,
                             const quern_socket_config *config);

/** Listens as program_listen() does, and gives each client to @p serve, on a strand of its own. A
 *  client for which that returns false is reset. Call it once. */
void program_serve(const char *host, uint16_t port, bool (*serve)(quern_handle *client));

/** Makes program_serve() stack @p layer, unless it is NULL, on each client first. A client for
 * which that fails is dropped. Call it before serving. */
void program_use_layer(const quern_stream_layer *layer);

/** Makes program_serve() leave further clients waiting while it has @p most of them. The program
 *  must then call program_client_left() for each client that it took. Call it before serving. */
void program_limit_clients(uint64_t most);

/** Makes room for one more client. Any thread. */
void program_client_left(void);

/** Handles an accept that failed. Most errors concern one client or pass with time, so it prints
 *  the error and calls @p retry after a pause. A listener that is broken fails the program, and a
 *  cancelled accept is left alone. */
void program_accept_failed(quern_op *op, quern_op_fn *retry);

/** Stops the program with a message, which program_finish() prints. Only the first failure counts,
 *  and none once program_finish() is cancelling what is pending. Any thread. */
void program_fail(const char *format, ...);

/** Whether standard error is a terminal, and so worth showing progress on. */
bool program_has_terminal(void);

/** Replaces the line of progress on standard error. One thread at a time. */
void program_progress(const char *format, ...);

/** Waits for a stop signal, program_fail() or quern_runtime_stop(), and destroys the runtime. Then
 *  it erases the progress and prints the failure, if any. If a callback is stuck, it says so and
 *  exits with 1.
 *  @return the exit status: 1 after program_fail(), otherwise 0. */
int program_finish(void);

/** Closes standard output, since some write errors show only then, and prints any error that it
 *  has had. SIGINT and SIGTERM can end the process while that waits. Call it last.
 *  @return whether everything was written. */
bool program_close_output(const char *name);

#endif
