/* The locks of Microsoft's Concurrency Runtime. */
#ifndef QUERN_IOCP_CONCRT_H
#define QUERN_IOCP_CONCRT_H

#include "concurrent_queue.h"
#include "synchapi.h"

#ifdef __cplusplus
namespace Concurrency {

class reader_writer_lock {
  public:
    reader_writer_lock() = default;
    reader_writer_lock(const reader_writer_lock &) = delete;

    void lock() {
        AcquireSRWLockExclusive(&slim);
        writing = true;
    }
    bool try_lock() {
        return TryAcquireSRWLockExclusive(&slim) && (writing = true);
    }
    void lock_read() {
        AcquireSRWLockShared(&slim);
    }
    bool try_lock_read() {
        return TryAcquireSRWLockShared(&slim);
    }
    void unlock() {
        if (!writing)
            return ReleaseSRWLockShared(&slim);
        writing = false;
        ReleaseSRWLockExclusive(&slim);
    }

    typedef std::lock_guard<reader_writer_lock> scoped_lock;
    struct scoped_lock_read : scoped_lock {
        explicit scoped_lock_read(reader_writer_lock &held)
            : scoped_lock((held.lock_read(), held), std::adopt_lock) {
        }
    };

  private:
    SRWLOCK slim = SRWLOCK_INIT;
    bool writing = false;
};

struct critical_section : std::mutex {
    typedef std::lock_guard<critical_section> scoped_lock;
};

} // namespace Concurrency
#endif

#endif
