/* The queue of Microsoft's Parallel Patterns Library, under one lock. */
#ifndef QUERN_IOCP_CONCURRENT_QUEUE_H
#define QUERN_IOCP_CONCURRENT_QUEUE_H

#ifdef __cplusplus
#include <atomic>
#include <deque>
#include <mutex>

namespace Concurrency {

/* A member that leaves its class copyable. */
struct quern_mutex : std::recursive_mutex {
    quern_mutex() = default;
    quern_mutex(const quern_mutex &) : std::recursive_mutex() {
    }
    quern_mutex &operator=(const quern_mutex &) {
        return *this;
    }
};
typedef std::lock_guard<std::recursive_mutex> quern_guard;

template <typename Item, typename Allocator = std::allocator<Item>> class concurrent_queue {
  public:
    typedef Item value_type;
    typedef size_t size_type;

    void push(const Item &item) {
        quern_guard guard(lock);
        items.push_back(item);
    }
    void push(Item &&item) {
        quern_guard guard(lock);
        items.push_back(std::move(item));
    }
    /* The old value of `item` goes outside the lock, since its destructor may take others. */
    bool try_pop(Item &item) {
        std::unique_lock<std::recursive_mutex> guard(lock);
        if (items.empty())
            return false;
        Item first(std::move(items.front()));
        items.pop_front();
        guard.unlock();
        item = std::move(first);
        return true;
    }
    size_t unsafe_size() const {
        quern_guard guard(lock);
        return items.size();
    }
    bool empty() const {
        return unsafe_size() == 0;
    }
    void clear() {
        quern_guard guard(lock);
        items.clear();
    }
    auto unsafe_begin() {
        return items.begin();
    }
    auto unsafe_end() {
        return items.end();
    }

  private:
    mutable quern_mutex lock;
    std::deque<Item, Allocator> items;
};

} // namespace Concurrency

namespace concurrency = Concurrency;
#endif

#endif
