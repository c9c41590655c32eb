/* The transport of a TLS stream. Quern calls one of its functions at a time, and flushes before
 * each send, so a send always begins with no ciphertext kept. */
#include "tls/stream.h"

#include "tls/error.h"

#include <quern.h>
#include <string.h>

enum {
    RECORD_BYTES = SSL3_RT_MAX_PLAIN_LENGTH,
    RECORD_OVERHEAD = 32,
    MOST_RECORDS_A_SEND = 4,
    /* More than a send leaves. Only answers to a peer that does not read them can reach it. */
    MOST_KEPT_BYTES = 2 * MOST_RECORDS_A_SEND * RECORD_BYTES,
    /* A peer can send records without data for ever, and the worker has other streams. */
    MOST_READS_A_RECEIVE = 8
};

#define TICKET_WAIT_NS QUERN_SECOND

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* A receive of no bytes tells without a system call whether the lower stream is known to be empty,
 * and costs much less than having OpenSSL find that out. */
static bool may_have_input(struct tls_stream *stream) {
    size_t none;
    return SSL_has_pending(stream->ssl) ||
           quern_try_receive(stream->wire.lower, NULL, 0, &none) != QUERN_EAGAIN;
}

/* A handshake, a ticket or a key update leaves OpenSSL's buffers allocated. Before 3.0.14 it would
 * also free one that holds part of a record. */
static void free_idle_buffers(const struct tls_stream *stream) {
    SSL *ssl = stream->ssl;
    if (stream->failure == 0 && !SSL_has_pending(ssl) && strcmp(SSL_rstate_string(ssl), "RH") == 0)
        SSL_free_buffers(ssl);
}

/* OpenSSL writes no data or alert while it has a part of a handshake message, such as a ticket of
 * several records, or a key update to send. Returns a status. */
static int finish_message(struct tls_stream *stream) {
    if (stream->failure < 0 || !SSL_in_init(stream->ssl))
        return stream->failure;
    struct wire *wire = &stream->wire;
    wire->reads_left = MOST_READS_A_RECEIVE;
    tls_clear_errors();
    int result = SSL_do_handshake(stream->ssl);
    int status = result == 1 ? 0 : wire_status(wire, stream->ssl, result);
    stream->output_waits = status == QUERN_EAGAIN;
    if (result != 1 && !stream->output_waits)
        status = stream->failure = status == 0 ? QUERN_ETRUNCATED : status;
    /* It may have read ahead what a receive waits for, or have more reads to make. */
    if (!stream->output_waits || wire->reads_left == 0)
        quern_stream_notify(stream->handle);
    return status;
}

static int receive(void *context, void *data, size_t size, size_t *received) {
    struct tls_stream *stream = context;
    struct wire *wire = &stream->wire;
    size_t total = 0;
    wire->reads_left = MOST_READS_A_RECEIVE;
    while (total < size && !stream->has_ended && stream->failure == 0 &&
           wire_kept(wire) <= MOST_KEPT_BYTES && may_have_input(stream)) {
        size_t count;
        tls_clear_errors();
        if (SSL_read_ex(stream->ssl, (char *)data + total, size - total, &count)) {
            total += count;
            stream->has_received = true;
            continue;
        }
        int status = wire_status(wire, stream->ssl, 0);
        if (status == QUERN_EAGAIN)
            break;
        stream->has_ended = status == 0;
        stream->failure = status;
    }
    *received = total;
    free_idle_buffers(stream);
    if (stream->output_waits && (stream->failure < 0 || !SSL_in_init(stream->ssl))) {
        stream->output_waits = false;
        quern_stream_notify(stream->handle);
    }
    /* The next call need not wait if it has an end or an error to report, or reads to make. */
    if (stream->has_ended || stream->failure < 0 ? total != 0 : wire->reads_left == 0)
        quern_stream_notify(stream->handle);
    if (total != 0 || stream->has_ended)
        return 0;
    return stream->failure < 0 ? stream->failure : QUERN_EAGAIN;
}

/* A place in an array of slices. */
struct position {
    const quern_slice *slice;
    size_t offset;
};

/* The next `size` bytes: in place if they are in one slice, and otherwise copied to `room`. */
static const char *take_bytes(struct position *at, size_t size, char *room) {
    for (size_t taken = 0; taken < size;) {
        const char *data = (const char *)at->slice->data + at->offset;
        size_t count = smaller(at->slice->size - at->offset, size - taken);
        at->offset += count;
        if (at->offset == at->slice->size)
            *at = (struct position){at->slice + 1, 0};
        if (count == size)
            return data;
        memcpy(room + taken, data, count);
        taken += count;
    }
    return room;
}

static int send_slices(void *context, const quern_slice *slices, size_t count, size_t *sent) {
    struct tls_stream *stream = context;
    struct wire *wire = &stream->wire;
    int status = finish_message(stream);
    if (status < 0)
        return status;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += smaller(slices[i].size, MOST_RECORDS_A_SEND * RECORD_BYTES - total);

    /* A client that only sends never reads a ticket, and its close would then be a reset. */
    if (!stream->has_sent && SSL_is_server(stream->ssl) && SSL_get_num_tickets(stream->ssl) == 0 &&
        !(SSL_get_options(stream->ssl) & SSL_OP_NO_TICKET))
        SSL_new_session_ticket(stream->ssl);
    wire->writes_through = stream->has_sent && total <= RECORD_BYTES;
    if (!wire->writes_through && !wire_reserve(wire, total + MOST_RECORDS_A_SEND * RECORD_OVERHEAD))
        return QUERN_ENOMEM;
    stream->has_sent = true;

    char room[RECORD_BYTES];
    struct position at = {slices, 0};
    tls_clear_errors();
    for (size_t left = total, written; left != 0 && stream->failure == 0; left -= written) {
        size_t size = written = smaller(left, RECORD_BYTES);
        if (!SSL_write_ex(stream->ssl, take_bytes(&at, size, room), size, &written))
            stream->failure = wire->error < 0 ? wire->error : tls_take_error(stream->ssl);
    }
    free_idle_buffers(stream);
    wire->writes_through = false;
    *sent = total;
    return stream->failure;
}

static int flush(void *context) {
    struct wire *wire = &((struct tls_stream *)context)->wire;
    return wire->output ? wire_flush(wire) : 0;
}

/* It only sends: the peer's close_notify is the end of what is received. */
static int shut_down(void *context) {
    struct tls_stream *stream = context;
    int status = finish_message(stream);
    if (status < 0)
        return status;
    stream->is_shut_down = true;
    tls_clear_errors();
    if (SSL_shutdown(stream->ssl) < 0)
        stream->failure = stream->wire.error < 0 ? stream->wire.error : tls_take_error(stream->ssl);
    return stream->failure;
}

/* Most servers send tickets as soon as a TLS 1.3 handshake ends, so they may be on their way. */
static uint64_t linger_ns(void *context) {
    const struct tls_stream *stream = context;
    bool awaits_tickets = !SSL_is_server(stream->ssl) &&
                          SSL_version(stream->ssl) >= TLS1_3_VERSION && !stream->has_received &&
                          !stream->has_ended && stream->failure == 0;
    return awaits_tickets && stream->has_sent ? TICKET_WAIT_NS : 0;
}

/* Output that is still kept was cut short, and the peer must not take what it has for the whole. */
static void close_stream(void *context, bool abortive) {
    struct tls_stream *stream = context;
    if (!abortive) {
        if (!stream->is_shut_down && wire_kept(&stream->wire) == 0 && shut_down(stream) == 0)
            wire_flush(&stream->wire);
        if (!stream->has_ended)
            wire_discard_input(&stream->wire);
    }
    tls_stream_free(stream);
}

static const quern_transport transport = {.receive = receive,
                                          .send = send_slices,
                                          .flush = flush,
                                          .shutdown = shut_down,
                                          .close = close_stream,
                                          .linger_ns = linger_ns,
                                          .short_receive_drains = true};

struct tls_stream *tls_stream_create(SSL_CTX *native, quern_handle *lower) {
    const quern_allocator *allocator =
        quern_runtime_allocator(quern_executor_runtime(quern_handle_executor(lower)));
    struct tls_stream *stream = allocator->allocate(allocator->context, sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (struct tls_stream){.wire = {.lower = lower, .allocator = allocator},
                                  .ssl = SSL_new(native)};
    if (stream->ssl && wire_attach(&stream->wire, stream->ssl))
        return stream;
    tls_stream_free(stream);
    return NULL;
}

void tls_stream_free(struct tls_stream *stream) {
    if (!stream)
        return;
    const quern_allocator *allocator = stream->wire.allocator;
    SSL_free(stream->ssl);
    tls_clear_errors();
    OPENSSL_free(stream->info_text);
    wire_drop_output(&stream->wire);
    allocator->release(allocator->context, stream);
}

/* The strings are copied, since a client's session is replaced whenever a ticket arrives. */
static bool note_info(struct tls_stream *stream) {
    const SSL *ssl = stream->ssl;
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    const X509 *peer = SSL_get0_peer_certificate(ssl);
    const unsigned char *protocol;
    unsigned protocol_size;
    SSL_get0_alpn_selected(ssl, &protocol, &protocol_size);

    BIO *text = BIO_new(BIO_s_mem());
    bool is_written =
        text &&
        BIO_printf(text, "%.*s", (int)protocol_size, protocol ? (char *)protocol : "") >= 0 &&
        BIO_write(text, "", 1) == 1 && BIO_printf(text, "%s", name ? name : "") >= 0 &&
        BIO_write(text, "", 1) == 1 &&
        (!peer || X509_NAME_print_ex(text, X509_get_subject_name(peer), 0,
                                     XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB) >= 0) &&
        BIO_write(text, "", 1) == 1;
    if (is_written) {
        char *data;
        size_t size = (size_t)BIO_get_mem_data(text, &data);
        stream->info_text = OPENSSL_memdup(data, size);
    }
    BIO_free(text);
    if (!stream->info_text)
        return false;
    quern_tls_info *info = &stream->info;
    info->version = SSL_get_version(ssl);
    info->cipher = SSL_CIPHER_standard_name(SSL_get_current_cipher(ssl));
    info->protocol = stream->info_text;
    info->server_name = info->protocol + strlen(info->protocol) + 1;
    info->peer_subject = info->server_name + strlen(info->server_name) + 1;
    info->resumed = SSL_session_reused(ssl);
    return true;
}

int tls_stream_open(struct tls_stream *stream) {
    quern_handle *lower = stream->wire.lower;
    if (!note_info(stream))
        return QUERN_ENOMEM;
    free_idle_buffers(stream);
    return quern_stream_create(quern_handle_executor(lower), &transport, stream, lower,
                               &stream->handle);
}

const quern_tls_info *quern_tls_stream_info(quern_handle *stream) {
    const struct tls_stream *context = quern_stream_context(stream, &transport);
    return context ? &context->info : NULL;
}

struct ssl_st *quern_tls_native(quern_handle *stream) {
    const struct tls_stream *context = quern_stream_context(stream, &transport);
    return context ? context->ssl : NULL;
}
