/* Sending a file through a transport: a piece at a time is read into a buffer. A file that is open
 * for direct I/O is read in whole blocks, wherever the piece begins. */
#include "stream/transport.h"

#include "stream/file.h"
#include "stream/file_copy.h"
#include "stream/pump.h"

enum {
    CHUNK_BYTES = 256 * 1024
};

struct file_chunk {
    quern_op read;
    struct request_name request;
    uint64_t offset;
    size_t lead; /* How many bytes come before the request's. */
    size_t size; /* 0 until it has been read. */
    char *data;  /* In `room`. */
    char room[];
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
    struct outcome outcome = {.status = op->bytes > chunk->lead ? QUERN_ECANCELED : op->status};
    chunk->size = op->bytes;
    pump_on_finished(&request, &outcome);
}

int transport_file_bytes(struct transport *transport, const struct request *request,
                         quern_slice *bytes) {
    struct file_chunk *chunk = transport->chunk;
    if (chunk && request->offset - chunk->offset < chunk->size) {
        size_t used = (size_t)(request->offset - chunk->offset);
        *bytes = (quern_slice){chunk->data + used, SMALLER(chunk->size - used, request->size)};
        return 0;
    }
    struct io *io = handle_io(transport->handle);
    size_t unit = file_copy_unit(request), lead = (size_t)(request->offset % unit);
    size_t size = (lead + SMALLER(request->size, CHUNK_BYTES - lead) + unit - 1) / unit * unit;
    transport_free_chunk(transport);
    chunk = transport->chunk =
        memory_allocate(io->scheduler.allocator, sizeof *chunk + size + unit - 1);
    if (!chunk)
        return QUERN_ENOMEM;
    *chunk = (struct file_chunk){.request = request->name,
                                 .offset = request->offset - lead,
                                 .lead = lead,
                                 .data = file_copy_align(chunk->room, unit)};
    quern_op_set_executor(&chunk->read, io_shared_lane(io));
    file_read_in_use(&chunk->read, handle_of((struct endpoint *)request->source), chunk->data, size,
                     chunk->offset, on_read);
    return STATUS_PENDING;
}
