// A fiber's exceptions go with it from thread to thread.
#include <quern.h>

#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

extern "C" {
#include "migrating.h"
}

namespace {

constexpr int FIBERS = 16;

void nap() {
    quern_op op{};
    QUERN_AWAIT(quern_sleep, &op, quern_current_executor(), QUERN_MILLISECOND);
}

struct AwaitsWhileUnwinding {
    int &uncaught;
    ~AwaitsWhileUnwinding() {
        nap();
        uncaught = std::uncaught_exceptions();
    }
};

int throw_and_await(void *argument) {
    const std::string own = std::to_string(reinterpret_cast<uintptr_t>(argument));
    int uncaught = 0;
    try {
        try {
            [[maybe_unused]] AwaitsWhileUnwinding guard{uncaught};
            throw std::runtime_error(own);
        } catch (...) {
            nap();
            throw;
        }
    } catch (const std::runtime_error &error) {
        if (own != error.what() || uncaught != 1)
            return QUERN_EIO;
    }
    nap();
    return std::current_exception() || std::uncaught_exceptions() != 0 ? QUERN_EIO : 0;
}

int run_all(quern_runtime *runtime, quern_executor *executor) {
    quern_scope *scope = nullptr;
    int status = quern_scope_create(runtime, nullptr, nullptr, &scope);
    for (uintptr_t i = 0; status == 0 && i < FIBERS; i++)
        status = quern_fiber_spawn(executor, scope, throw_and_await, reinterpret_cast<void *>(i),
                                   nullptr);
    quern_op op{};
    return status < 0 ? status : QUERN_AWAIT(quern_scope_close, &op, scope, quern_pool(runtime));
}

} // namespace

int main() {
    quern_runtime *runtime = nullptr;
    int status = quern_runtime_create(nullptr, &runtime);
    if (status == 0)
        status = run_all(runtime, quern_pool(runtime));
    if (status == 0) {
        quern_executor *migrating = migrating_start(quern_pool(runtime));
        status = run_all(runtime, migrating);
        migrating_stop(migrating);
    }
    quern_runtime_destroy(runtime);
    std::puts(quern_strerror(status));
    return status != 0;
}
