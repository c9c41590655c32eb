/* The map of Microsoft's Parallel Patterns Library. One thread may insert while another iterates,
 * so the entries are in a list, and each step along it takes the lock. */
#ifndef QUERN_IOCP_CONCURRENT_UNORDERED_MAP_H
#define QUERN_IOCP_CONCURRENT_UNORDERED_MAP_H

#include "concurrent_queue.h"

#ifdef __cplusplus
#include <list>
#include <stdexcept>
#include <tuple>
#include <unordered_map>

namespace Concurrency {

template <typename Key, typename Value, typename Hash = std::hash<Key>,
          typename Equal = std::equal_to<Key>>
class concurrent_unordered_map {
  public:
    typedef std::pair<const Key, Value> value_type;

  private:
    typedef typename std::list<value_type>::iterator Place;

  public:
    struct iterator : Place {
        iterator(Place place = Place(), quern_mutex *guarding = nullptr)
            : Place(place), lock(guarding) {
        }
        iterator &operator++() {
            quern_guard guard(*lock);
            return Place::operator++(), *this;
        }
        iterator operator++(int) {
            iterator before = *this;
            return ++*this, before;
        }
        quern_mutex *lock;
    };
    typedef iterator const_iterator;

    explicit concurrent_unordered_map(size_t buckets = 8) : index(buckets) {
    }
    concurrent_unordered_map(const concurrent_unordered_map &other) {
        *this = other;
    }
    concurrent_unordered_map &operator=(const concurrent_unordered_map &other) {
        if (this != &other) {
            clear();
            for (const value_type &entry : other)
                insert(entry);
        }
        return *this;
    }

    iterator begin() const {
        quern_guard guard(lock);
        return {entries.begin(), &lock};
    }
    iterator end() const {
        return {entries.end(), &lock};
    }
    iterator find(const Key &key) const {
        quern_guard guard(lock);
        auto found = index.find(key);
        return found == index.end() ? end() : iterator(found->second, &lock);
    }
    size_t count(const Key &key) const {
        return find(key) != end();
    }
    size_t size() const {
        quern_guard guard(lock);
        return entries.size();
    }
    bool empty() const {
        return size() == 0;
    }
    Value &at(const Key &key) const {
        iterator found = find(key);
        return found != end() ? found->second : throw std::out_of_range("no such key");
    }
    Value &operator[](const Key &key) {
        return add(key).first->second;
    }
    std::pair<iterator, bool> insert(value_type entry) {
        return add(entry.first, std::move(entry.second));
    }
    iterator unsafe_erase(iterator place) {
        quern_guard guard(lock);
        index.erase(place->first);
        return {entries.erase(place), &lock};
    }
    size_t unsafe_erase(const Key &key) {
        quern_guard guard(lock);
        iterator found = find(key);
        return found == end() ? 0 : (unsafe_erase(found), 1);
    }
    void clear() {
        quern_guard guard(lock);
        index.clear();
        entries.clear();
    }

  private:
    template <typename... Values>
    std::pair<iterator, bool> add(const Key &key, Values &&...values) {
        quern_guard guard(lock);
        iterator found = find(key);
        if (found != end())
            return {found, false};
        entries.emplace_back(std::piecewise_construct, std::forward_as_tuple(key),
                             std::forward_as_tuple(std::forward<Values>(values)...));
        return {iterator(index[key] = std::prev(entries.end()), &lock), true};
    }

    mutable quern_mutex lock;
    mutable std::list<value_type> entries;
    std::unordered_map<Key, Place, Hash, Equal> index;
};

} // namespace Concurrency
#endif

#endif
