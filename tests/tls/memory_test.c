/* What OpenSSL holds for a stream. This is a suite of its own, since OpenSSL takes another
 * allocator only before its first allocation. */
#include "ends.h"

static atomic_int record_buffers;

union header {
    size_t size;
    long double alignment;
    char padding[16];
};

static void *reallocate(void *memory, size_t size, const char *file, int line) {
    (void)file, (void)line;
    union header *header = memory ? (union header *)memory - 1 : NULL;
    record_buffers += (size >= 16 * KIB) - (header && header->size >= 16 * KIB);
    if (size == 0) {
        free(header);
        return NULL;
    }
    header = realloc(header, sizeof *header + size);
    if (!header)
        abort();
    header->size = size;
    return header + 1;
}

static void *allocate(size_t size, const char *file, int line) {
    return reallocate(NULL, size, file, line);
}

static void release(void *memory, const char *file, int line) {
    reallocate(memory, 0, file, line);
}

static void pass(quern_handle *from, quern_handle *to) {
    quern_op op = {0};
    char data[10];
    assert_ok(QUERN_AWAIT(quern_send, &op, from, "0123456789", sizeof data));
    assert_ok(QUERN_AWAIT(quern_receive_exactly, &op, to, data, sizeof data));
}

TEST(openssl_holds_no_record_buffer_for_a_silent_stream) {
    assert_true(CRYPTO_set_mem_functions(allocate, reallocate, release));
    quern_tls_context *client = new_client_context((quern_tls_config){0});
    quern_tls_context *server = new_server_context((quern_tls_config){0});
    check_ends(shake_hands(client, "localhost", server)); /* OpenSSL fills its caches. */
    int before = record_buffers;
    struct ends ends = shake_hands(client, "localhost", server);
    assert_int_equal(record_buffers, before);
    pass(ends.client, ends.server);
    assert_int_equal(record_buffers, before);
    pass(ends.server, ends.client); /* With a ticket. */
    assert_int_equal(record_buffers, before);
}
