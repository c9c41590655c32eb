/* mixed-tail on Asio: a long handler posts its own remainder every 100 microseconds. */
#include "mixed_tail.h"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>

#include <memory>
#include <thread>
#include <vector>

namespace {

struct pool {
    explicit pool(int workers) : context(workers) {
    }
    asio::io_context context;
    asio::executor_work_guard<asio::io_context::executor_type> guard{context.get_executor()};
    std::vector<std::thread> threads;
    bool sliced = true;
};

std::unique_ptr<pool> running;

void submit(mixed_request *request) {
    asio::post(running->context, [request] {
        uint64_t now_ns = bench_now_ns();
        uint64_t end_ns = running->sliced ? now_ns + 100 * QUERN_MICROSECOND : QUERN_FOREVER;
        while (mixed_work(request, &now_ns))
            if (now_ns >= end_ns)
                return submit(request);
        mixed_finish(request);
    });
}

void start(const bench_trial *, const mixed_plan *plan) {
    int workers = plan->two_workers ? 2 : 1;
    running = std::make_unique<pool>(workers);
    running->sliced = !plan->peer_never_yields;
    for (int i = 0; i < workers; i++)
        running->threads.emplace_back([] {
            mixed_pin_worker();
            running->context.run();
        });
}

void stop() {
    running->guard.reset();
    for (std::thread &thread : running->threads)
        thread.join();
    running.reset();
}

} // namespace

const mixed_subject mixed_asio = {start, submit, stop};
