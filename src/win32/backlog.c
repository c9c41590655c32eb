#include "win32/backlog.h"

#include <assert.h>

struct record *backlog_begin_call(struct iocp *iocp, struct request *request, unsigned index,
                                  record_end_fn *end) {
    struct attachment *attachment = attachment_of(request->name.endpoint);
    struct backlog_place *place = &attachment->backlog->places[index];
    spin_lock(&attachment->lock);
    bool idle = !place->record && place->arrival == 0;
    spin_unlock(&attachment->lock);
    struct record *record = idle ? record_take(iocp, request, end) : NULL;
    if (!record)
        return NULL;
    record->accept.place = index;
    spin_lock(&attachment->lock);
    place->record = record;
    spin_unlock(&attachment->lock);
    return record;
}

/* After a detach, the attachment has no backlog or else another listener's. */
void backlog_end_call(struct record *record, bool arrived, DWORD error, struct event *event) {
    spin_lock(&record->attachment->lock);
    struct backlog *backlog = record->attachment->backlog;
    struct backlog_place *place = backlog ? &backlog->places[record->accept.place] : NULL;
    if (place && place->record == record) {
        place->record = NULL;
        place->arrival = arrived ? ++backlog->arrivals : 0;
        place->error = error;
    }
    spin_unlock(&record->attachment->lock);
    event->flags = EVENT_READABLE;
}

struct backlog_place *backlog_first(struct request *request, int status) {
    struct attachment *attachment = attachment_of(request->name.endpoint);
    struct backlog_place *first = NULL, *places = attachment->backlog->places;
    bool pending = false;
    spin_lock(&attachment->lock);
    for (struct backlog_place *place = places; place < places + BACKLOG_PLACES; place++) {
        pending |= place->record != NULL;
        if (place->arrival != 0 && (!first || place->arrival < first->arrival))
            first = place;
    }
    spin_unlock(&attachment->lock);
    /* With no error and nothing pending, the calls have just ended, and their events are coming. */
    if (!first)
        request->outcome.status = status < 0 && !pending ? status : QUERN_EAGAIN;
    return first;
}

bool backlog_may_hold_clients(struct attachment *attachment) {
    bool any = false;
    spin_lock(&attachment->lock);
    for (size_t i = 0; attachment->backlog && i < BACKLOG_PLACES; i++) {
        const struct backlog_place *place = &attachment->backlog->places[i];
        any |= place->record || (place->arrival != 0 && place->error == 0);
    }
    spin_unlock(&attachment->lock);
    return any;
}

void backlog_leave(struct attachment *attachment, struct backlog_place *place) {
    spin_lock(&attachment->lock);
    assert(place->arrival != 0 && !place->record);
    place->arrival = 0;
    spin_unlock(&attachment->lock);
}
