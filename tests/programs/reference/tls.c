/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <quern/tls.h>
#include <stdio.h>

/* [tls.h] */
/* With a NULL context, the server is verified against the system's certificates. */
int print_tls_version(const char *host, int port, quern_tls_context *context) {
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_tls_connect, &op, quern_current_executor(), host, port, context);
    if (status < 0)
        return status;
    quern_handle *stream = op.opened;
    puts(quern_tls_stream_info(stream)->version);
    return QUERN_AWAIT(quern_close, &op, stream);
}
/* [tls.h] */
