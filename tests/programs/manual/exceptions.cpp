/* The snippets of doc/scheduler.md that are in C++. */
#include <quern.h>

#include <exception>

struct request {
    std::exception_ptr error;
    int step();
};

request *request_of(quern_job *job);

static int run(quern_job *job) noexcept {
    try {
        return request_of(job)->step();
    } catch (...) {
        request_of(job)->error = std::current_exception(); // For the completion to look at.
        return QUERN_EIO;
    }
}

quern_job_fn *request_job() {
    return run;
}
