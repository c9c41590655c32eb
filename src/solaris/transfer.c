#include "solaris/transfer.h"

#include "base/slices.h"

/* Copying this much costs less than the two thread hand-offs of a further aiowrite. */
enum {
    BLOCK_BYTES = 16 * 1024
};

void transfer_pool_init(struct transfer_pool *pool, const quern_allocator *allocator) {
    slab_init(&pool->transfers, allocator, sizeof(struct transfer), 0);
    slab_init(&pool->blocks, allocator, 0, BLOCK_BYTES);
}

void transfer_pool_destroy(struct transfer_pool *pool) {
    slab_destroy(&pool->blocks);
    slab_destroy(&pool->transfers);
}

struct transfer *transfer_create(struct transfer_pool *pool, const struct request *request) {
    struct transfer *transfer = slab_take(&pool->transfers);
    if (!transfer)
        return NULL;
    bool merge = request->name.verb == VERB_SEND && request->slice_count > 1 &&
                 request->slices[0].size < BLOCK_BYTES;
    char *block = merge ? slab_take(&pool->blocks) : NULL;
    transfer->gathered = block != NULL;
    transfer->slice = request->slices[0];
    if (block)
        transfer->slice = (quern_slice){
            block, slices_join(block, BLOCK_BYTES, request->slices, request->slice_count)};
    transfer->request = *request;
    transfer->request.slices = &transfer->slice;
    transfer->request.slice_count = 1;
    transfer->request.size = transfer->slice.size;
    return transfer;
}

void transfer_release(struct transfer_pool *pool, struct transfer *transfer) {
    if (transfer->gathered)
        slab_give(&pool->blocks, transfer->slice.data);
    slab_give(&pool->transfers, transfer);
}
