option(QUERN_TINY_QUEUES "Shrink the internal queues, so that tests reach their overflow paths" OFF)

set(sources
    base/clock.c base/memory.c base/service.c base/slab.c base/spin.c base/status.c base/text.c
    base/thread.c base/version.c
    base/host_name.c
    sched/evidence.c sched/executor.c sched/fair.c sched/parking.c sched/queues.c sched/scheduler.c
    sched/shard.c sched/strand.c sched/timer.c sched/wheel.c sched/worker.c
    io/address.c io/blocking.c io/buffer.c io/close.c io/datagram.c io/detour.c io/file.c
    io/file_control.c io/file_order.c io/guard.c io/handle.c io/io.c io/local.c io/op.c io/path.c
    io/pump.c io/side.c io/side_outcome.c io/side_request.c io/socket.c io/stream.c io/udp.c
    io/custom.c io/pair.c io/transport.c io/transport_file.c io/wait_list.c io/watchdog.c
    runtime/bell.c runtime/bridge.c runtime/channel.c runtime/config.c runtime/connect_by_name.c runtime/job.c
    runtime/monitor.c runtime/observe.c runtime/port.c runtime/port_members.c
    runtime/port_queue.c runtime/process.c
    runtime/resident.c runtime/resolve.c runtime/runtime.c runtime/semaphore.c runtime/shutdown.c
    runtime/signal.c runtime/stats.c runtime/thread_pool.c runtime/trace.c runtime/wait_group.c
    runtime/watch.c
    prefetch/inspect.c prefetch/runs_cursor.c prefetch/runs_hints.c prefetch/runs_search.c
    prefetch/source.c prefetch/transfer.c prefetch/window.c)
set(libraries PkgConfig::QUERN_LIBUV Threads::Threads)

# Each OS folder adds to `sources` and `libraries` what the system and the chosen backends need.
file(GLOB folders CONFIGURE_DEPENDS */sources.cmake)
foreach(folder IN LISTS folders)
  include(${folder})
endforeach()

foreach(backend IN LISTS QUERN_BACKENDS)
  string(APPEND backend_declarations "extern const struct backend_type ${backend}_backend;\n")
  string(APPEND backend_addresses "&${backend}_backend, ")
endforeach()
configure_file(io/backend_types.c.in backend_types.c @ONLY)
list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/backend_types.c)

# What code that includes the library's private headers needs: the library, and its unit tests.
include(${PROJECT_SOURCE_DIR}/cmake/private_names.cmake)
add_library(quern_private INTERFACE)
target_link_libraries(quern_private INTERFACE quern_private_names)
target_compile_definitions(quern_private INTERFACE
                           $<$<BOOL:${QUERN_TINY_QUEUES}>:QUERN_TINY_QUEUES>)
if(MSVC)
  target_include_directories(quern_private INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
else()
  # Quoted includes only, since folders such as linux/ share their names with the system's. An
  # operation's private state lies in an array of integers, hence no strict aliasing.
  target_compile_options(quern_private INTERFACE -iquote${CMAKE_CURRENT_SOURCE_DIR}
                         -fno-strict-aliasing)
endif()
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND QUERN_SANITIZE MATCHES thread)
  # Fences here only order wake-ups; every access that needs ordering has its own.
  target_compile_options(quern_private INTERFACE -Wno-tsan)
endif()

foreach(linkage IN LISTS quern_linkages)
  set(target quern_${linkage})
  quern_add_linkage(${target} quern ${linkage} ${sources})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:quern_private> ${libraries})
endforeach()
if(TARGET quern_shared)
  target_compile_definitions(quern_shared PRIVATE QUERN_BUILDING_SHARED)
endif()
