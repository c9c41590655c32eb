/* stuck-workers on Asio: one io_context, run by every worker. It has no priorities. */
#include "stuck_workers.h"

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include <array>
#include <memory>
#include <thread>
#include <vector>

namespace {

struct pool {
    asio::io_context context;
    asio::ip::tcp::socket stream{context};
    std::vector<asio::steady_timer> timers;
    std::vector<std::thread> threads;
    std::array<char, STUCK_PROBES> data{};
};

std::unique_ptr<pool> running;

void check(const asio::error_code &error, const char *what) {
    if (error)
        bench_fail("%s: %s", what, error.message().c_str());
}

/* The read that is always pending also keeps run() from returning. */
void receive() {
    running->stream.async_read_some(asio::buffer(running->data),
                                    [](const asio::error_code &error, size_t bytes) {
                                        check(error, "read");
                                        stuck_received(bytes);
                                        receive();
                                    });
}

void start(const bench_trial *, unsigned workers, int socket) {
    running = std::make_unique<pool>();
    running->stream.assign(asio::ip::tcp::v4(), socket);
    for (size_t i = 0; i < STUCK_PROBES; i++)
        running->timers.emplace_back(running->context);
    receive();
    for (unsigned i = 0; i < workers; i++)
        running->threads.emplace_back([] { running->context.run(); });
}

void post_hold(unsigned) {
    asio::post(running->context, [] { stuck_hold(); });
}

void start_timer(size_t probe, uint64_t delay_ns) {
    asio::steady_timer &timer = running->timers[probe];
    timer.expires_after(std::chrono::nanoseconds(delay_ns));
    timer.async_wait([probe](const asio::error_code &error) {
        check(error, "timer");
        stuck_arrived(probe);
    });
}

void post_urgent(size_t probe) {
    asio::post(running->context, [probe] { stuck_arrived(probe); });
}

void stop() {
    running->context.stop();
    for (std::thread &thread : running->threads)
        thread.join();
    running.reset();
}

} // namespace

const stuck_subject stuck_asio = {start, post_hold, start_timer, post_urgent, stop};
