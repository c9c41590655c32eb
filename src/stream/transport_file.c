/* Sending a file through a transport: a piece at a time is read into a buffer. */
#include "stream/transport.h"

#include "stream/file.h"
#include "stream/pump.h"

enum {
    CHUNK_BYTES = 256 * 1024
};

struct file_chunk {
    quern_op read;
    struct request_name request;
    uint64_t offset;
    size_t size; /* 0 until it has been read. */
    char data[];
};

void transport_free_chunk(struct transport *transport) {
    memory_release(handle_io(transport->handle)->scheduler.allocator, transport->chunk);
    transport->chunk = NULL;
}

/* Ending the request as cancelled makes the side repeat it. At the end of the file it ends with no
 * bytes. */
static void on_read(quern_op *op) {
    struct file_chunk *chunk = QUERN_CONTAINER_OF(op, struct file_chunk, read);
    struct request_name request = chunk->request;
    struct outcome outcome = {.status = op->bytes != 0 ? QUERN_ECANCELED : op->status};
    chunk->size = op->bytes;
    pump_on_finished(&request, &outcome);
}

int transport_file_bytes(struct transport *transport, const struct request *request,
                         quern_slice *bytes) {
    struct file_chunk *chunk = transport->chunk;
    if (chunk && (request->flags & REQUEST_REPEATED) &&
        chunk->request.cookie == request->name.cookie &&
        request->offset - chunk->offset < chunk->size) {
        size_t used = (size_t)(request->offset - chunk->offset);
        *bytes = (quern_slice){chunk->data + used, SMALLER(chunk->size - used, request->size)};
        return 0;
    }
    struct io *io = handle_io(transport->handle);
    size_t size = SMALLER(request->size, CHUNK_BYTES);
    transport_free_chunk(transport);
    chunk = transport->chunk = memory_allocate(io->scheduler.allocator, sizeof *chunk + size);
    if (!chunk)
        return QUERN_ENOMEM;
    *chunk = (struct file_chunk){.request = request->name, .offset = request->offset};
    quern_op_set_executor(&chunk->read, io_shared_lane(io));
    file_read_in_use(&chunk->read, handle_of((struct endpoint *)request->source), chunk->data, size,
                     request->offset, on_read);
    return STATUS_PENDING;
}
