#include "fork_join.h"

#include <functional>
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_reduce.h>

uint64_t fork_join_tbb_pixels(size_t begin, size_t end) {
    return tbb::parallel_reduce(
        tbb::blocked_range<size_t>(begin, end), uint64_t{0},
        [](const tbb::blocked_range<size_t> &range, uint64_t sum) {
            return sum + fork_join_pixels(range.begin(), range.end());
        },
        std::plus<>());
}
