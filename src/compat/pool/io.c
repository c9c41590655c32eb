/* A pool's I/O objects. To its socket or file, each is a port that calls back. */
#include "compat/io/channel.h"
#include "compat/pool/pool.h"

struct _TP_IO {
    struct pool_object base;
    struct link completions; /* Of the pending callbacks. */
};

struct completion {
    struct link link;
    OVERLAPPED_ENTRY result;
};

struct binding {
    struct port port;
    PTP_IO io; /* Held. */
};

/* As on Windows, a completion that StartThreadpoolIo() did not announce is dropped. */
static void deliver(struct port *port, const OVERLAPPED_ENTRY *result) {
    PTP_IO io = ((struct binding *)port)->io;
    const TP_CALLBACK_ENVIRON *environment = &io->base.environment;
    bool runs_here = compat_pool_is_default(environment->Pool) && !environment->LongFunction &&
                     !environment->Persistent;
    pthread_mutex_lock(&io->base.lock);
    if (io->base.expected != 0) {
        io->base.expected--;
        struct completion *completion = runs_here ? NULL : malloc(sizeof *completion);
        if (!completion) {
            compat_pool_object_call(&io->base, result);
            return;
        }
        completion->result = *result;
        list_append(&io->completions, &completion->link);
        compat_pool_object_submit(&io->base);
    }
    pthread_mutex_unlock(&io->base.lock);
}

static void take_completion(struct pool_object *object, OVERLAPPED_ENTRY *result) {
    struct completion *first =
        TAKE_FROM_LIST(struct completion, &((PTP_IO)object)->completions, link);
    *result = first->result;
    free(first);
}

static void call(PTP_CALLBACK_INSTANCE instance) {
    struct pool_object *object = instance->object;
    const OVERLAPPED_ENTRY *result = &instance->result;
    ((PTP_WIN32_IO_CALLBACK)object->callback)(instance, object->context, result->lpOverlapped,
                                              compat_to_win32((NTSTATUS)result->Internal),
                                              result->dwNumberOfBytesTransferred, (PTP_IO)object);
}

static void destroy_binding(struct object *object) {
    compat_release(((struct binding *)object)->io);
}

static NTSTATUS bind_to(HANDLE file, PTP_IO io) {
    static const struct object_type type = {.destroy = destroy_binding};
    struct binding *binding = compat_object_create(&type, sizeof *binding);
    if (!binding)
        return STATUS_NO_MEMORY;
    compat_retain(io);
    binding->io = io;
    binding->port.executor = quern_pool(quern_iocp_runtime());
    binding->port.deliver = deliver;
    NTSTATUS status = compat_channel_associate(file, &binding->port, 0, NULL);
    compat_release(binding);
    return status;
}

PTP_IO CreateThreadpoolIo(HANDLE file, PTP_WIN32_IO_CALLBACK callback, PVOID context,
                          PTP_CALLBACK_ENVIRON environment) {
    static const struct pool_object_type type = {
        .object.destroy = compat_pool_object_destroy, .call = call, .take = take_completion};
    PTP_IO io = compat_pool_object_create(&type, sizeof *io, (void (*)(void))callback, context,
                                          environment);
    if (!io)
        return NULL;
    list_init(&io->completions);
    if (compat_win32_result(bind_to(file, io)))
        return compat_pool_object_publish(&io->base);
    compat_release(io);
    return NULL;
}

void StartThreadpoolIo(PTP_IO io) {
    pthread_mutex_lock(&io->base.lock);
    io->base.expected++;
    pthread_mutex_unlock(&io->base.lock);
}

void CancelThreadpoolIo(PTP_IO io) {
    pthread_mutex_lock(&io->base.lock);
    io->base.expected -= io->base.expected != 0;
    compat_pool_object_unlock(&io->base);
}

void WaitForThreadpoolIoCallbacks(PTP_IO io, BOOL cancel) {
    compat_pool_object_wait(&io->base, cancel);
}

void CloseThreadpoolIo(PTP_IO io) {
    compat_pool_object_close(&io->base);
}
