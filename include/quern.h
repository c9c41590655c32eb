/** @file
 *  Includes all of Quern's own API except tls.h and curl.h, which are separate libraries, and uv.h,
 *  which needs libuv's header. */
#ifndef QUERN_H
#define QUERN_H

#include <quern/buffer.h>
#include <quern/buffered.h>
#include <quern/channel.h>
#include <quern/custom.h>
#include <quern/debug.h>
#include <quern/event.h>
#include <quern/executor.h>
#include <quern/fair.h>
#include <quern/fiber.h>
#include <quern/file.h>
#include <quern/handle.h>
#include <quern/job.h>
#include <quern/local.h>
#include <quern/net.h>
#include <quern/op.h>
#include <quern/parallel.h>
#include <quern/passing.h>
#include <quern/path.h>
#include <quern/poll.h>
#include <quern/port.h>
#include <quern/prefetch.h>
#include <quern/process.h>
#include <quern/relay.h>
#include <quern/resolve.h>
#include <quern/runs.h>
#include <quern/runtime.h>
#include <quern/scope.h>
#include <quern/semaphore.h>
#include <quern/server.h>
#include <quern/signal.h>
#include <quern/sim.h>
#include <quern/stats.h>
#include <quern/status.h>
#include <quern/stream.h>
#include <quern/task.h>
#include <quern/timer.h>
#include <quern/transport.h>
#include <quern/types.h>
#include <quern/udp.h>
#include <quern/version.h>
#include <quern/wait_group.h>
#include <quern/watch.h>

#endif
