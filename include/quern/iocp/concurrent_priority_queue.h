/* The priority queue of Microsoft's Parallel Patterns Library, under one lock. */
#ifndef QUERN_IOCP_CONCURRENT_PRIORITY_QUEUE_H
#define QUERN_IOCP_CONCURRENT_PRIORITY_QUEUE_H

#include "concurrent_queue.h"

#ifdef __cplusplus
#include <algorithm>
#include <vector>

namespace Concurrency {

template <typename Item, typename Order = std::less<Item>> class concurrent_priority_queue {
  public:
    void push(Item item) {
        quern_guard guard(lock);
        heap.push_back(std::move(item));
        std::push_heap(heap.begin(), heap.end(), Order());
    }
    bool try_pop(Item &item) {
        quern_guard guard(lock);
        if (heap.empty())
            return false;
        std::pop_heap(heap.begin(), heap.end(), Order());
        item = std::move(heap.back());
        heap.pop_back();
        return true;
    }
    size_t size() const {
        quern_guard guard(lock);
        return heap.size();
    }
    bool empty() const {
        return size() == 0;
    }
    void clear() {
        quern_guard guard(lock);
        heap.clear();
    }

  private:
    mutable quern_mutex lock;
    std::vector<Item> heap;
};

} // namespace Concurrency
#endif

#endif
