#include "stream/spill.h"

#include "base/memory.h"

#include <assert.h>

static const quern_allocator *allocator_of(const quern_handle *handle) {
    return handle_io(handle)->scheduler.allocator;
}

int spill_prepare(quern_handle *handle, struct datagram *datagram) {
    struct spill *spill = handle->extras->spill;
    assert(!spill || !spill->is_holding);
    if (!spill)
        spill = handle->extras->spill = memory_allocate(allocator_of(handle), sizeof *spill);
    if (!spill)
        return QUERN_ENOMEM;
    memset(spill, 0, offsetof(struct spill, data));
    spill->is_reading = true;
    spill->room = (quern_slice){spill->data, sizeof spill->data};
    *datagram = (struct datagram){.slices = &spill->room,
                                  .slice_count = 1,
                                  .size = sizeof spill->data,
                                  .peer = &spill->message.peer,
                                  .message = &spill->message,
                                  .received = &spill->end,
                                  .flags = &spill->flags};
    return 0;
}

void spill_serve(struct spill *spill, const struct datagram *datagram, bool is_batch) {
    assert(spill->is_holding && datagram->slice_count == 1);
    size_t left = spill->end - spill->start, room = datagram->size;
    size_t segment = spill->message.segment_size;
    size_t first = segment == 0 ? left : SMALLER(segment, left), taken = first;
    if (is_batch && first <= room)
        taken = left <= room ? left : room - room % first;
    size_t size = SMALLER(taken, room);
    if (size != 0)
        memcpy(datagram->slices->data, spill->data + spill->start, size);
    *datagram->received = size;
    *datagram->flags = size < taken ? QUERN_TRUNCATED : spill->flags;
    if (datagram->peer)
        *datagram->peer = spill->message.peer;
    if (datagram->message) {
        datagram->message->local = spill->message.local;
        datagram->message->received_ecn = spill->message.received_ecn;
        datagram->message->segment_size = taken > first ? first : 0;
    }
    spill->start += taken;
    spill->is_holding = spill->start < spill->end;
}

void spill_free(quern_handle *handle) {
    if (spill_of(handle)) {
        memory_release(allocator_of(handle), handle->extras->spill);
        handle->extras->spill = NULL;
    }
}
