// The fiber cases on Boost.Fiber, with pooled stacks.
#include "fiber.h"

#include <boost/fiber/all.hpp>

#include <vector>

void fiber_boost_spawn(uint64_t fibers) {
    static boost::fibers::pooled_fixedsize_stack stacks;
    std::vector<boost::fibers::fiber> batch(FIBER_BATCH);
    for (uint64_t done = 0; done < fibers; done += FIBER_BATCH) {
        for (auto &fiber : batch)
            fiber = boost::fibers::fiber(std::allocator_arg, stacks, [] {});
        for (auto &fiber : batch)
            fiber.join();
    }
}

void fiber_boost_channel(uint64_t trips) {
    // A capacity of 2 holds one item.
    boost::fibers::buffered_channel<uint64_t> there(2), back(2);
    boost::fibers::fiber server([&] {
        for (uint64_t number : there)
            back.push(number + 1);
    });
    for (uint64_t trip = 0; trip < trips; trip++) {
        there.push(trip);
        if (back.value_pop() != trip + 1)
            bench_fail("a wrong number came back");
    }
    there.close();
    server.join();
}
