#include "win32/record.h"

struct record *record_take(struct iocp *iocp, struct request *request, record_end_fn *end) {
    struct record *record = slab_take(&iocp->records);
    if (!record) {
        request->outcome.status = QUERN_ENOMEM;
        return NULL;
    }
    atomic_fetch_add_explicit(&iocp->records_out, 1, memory_order_relaxed);
    memset(&record->overlapped, 0, sizeof record->overlapped);
    record->end = end;
    record->name = request->name;
    record->attachment = attachment_of(request->name.endpoint);
    return record;
}

void record_give(struct iocp *iocp, struct record *record) {
    slab_give(&iocp->records, record);
    atomic_fetch_sub_explicit(&iocp->records_out, 1, memory_order_relaxed);
}

void record_allow_cancel(struct record *record) {
    spin_lock(&record->attachment->lock);
    record->attachment->pending[verb_direction(record->name.verb)] = record;
    spin_unlock(&record->attachment->lock);
}

/* The lock keeps the record from being reused for another call meanwhile. */
void record_cancel(const struct endpoint *endpoint, enum direction direction) {
    struct attachment *attachment = attachment_of(endpoint);
    spin_lock(&attachment->lock);
    if (attachment->pending[direction])
        CancelIoEx(native_handle(endpoint), &attachment->pending[direction]->overlapped);
    spin_unlock(&attachment->lock);
}

static void conclude(struct iocp *iocp, struct record *record, DWORD error, struct event *event) {
    struct record **pending = &record->attachment->pending[verb_direction(record->name.verb)];
    spin_lock(&record->attachment->lock);
    if (*pending == record)
        *pending = NULL;
    spin_unlock(&record->attachment->lock);
    *event = (struct event){.flags = EVENT_FINISHED, .name = record->name};
    record->end(record, error, event);
    record_give(iocp, record);
}

/* Once a packet may follow, the record is the poller's, and a file may be closed. Files always skip
 * the port, so their attachment is still there when a call has succeeded. */
void record_started(struct iocp *iocp, struct record *record, struct request *request,
                    bool succeeded) {
    DWORD error = succeeded ? 0 : GetLastError();
    if (error == ERROR_IO_PENDING ||
        (succeeded && !attachment_of(request->name.endpoint)->skips_port)) {
        request->outcome.status = STATUS_PENDING;
        return;
    }
    struct event event;
    conclude(iocp, record, error, &event);
    request->outcome = event.outcome;
}

void record_finish(struct iocp *iocp, struct record *record, struct event *event) {
    DWORD bytes;
    /* The handle, which may be closed, would only be needed to wait. */
    bool succeeded = GetOverlappedResult(NULL, &record->overlapped, &bytes, FALSE);
    DWORD error = succeeded ? 0 : GetLastError();
    /* Wine sends the packet without doing the work if the calling thread is just exiting. */
    conclude(iocp, record, error == ERROR_IO_INCOMPLETE ? ERROR_OPERATION_ABORTED : error, event);
}
