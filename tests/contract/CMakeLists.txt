# The same sources run on every OS and backend: the public API only, and no OS conditionals.
quern_add_suite(contract_tests LABELS contract TIMEOUT 300 SOURCES
  blocking_test.c buffer_test.c buffered_test.c cancel_test.c close_test.c file_control_test.c file_order_test.c
  file_property_test.c file_test.c local_test.c path_test.c send_file_test.c
  io_executor_test.c passing_test.c relay_test.c
  custom_test.c transport_test.c gap_test.c late_start_test.c limit_test.c memory_test.c net_test.c
  op_test.c pool_test.c port_test.c port_threads_test.c property_test.c runtime_test.c shutdown_test.c status_test.c
  shard_test.c strand_test.c stream_test.c stuck_worker_test.c timer_test.c wait_group_test.c)
# The contract of streams once more, over transports that change no byte, and over TLS.
if(TARGET quern::tls)
  set(over_tls QUERN_TEST_TRANSPORT=tls LIBRARIES quern_tls_peer)
endif()
quern_add_suite(stream_tests LABELS contract TIMEOUT 300 ENVIRONMENTS
  QUERN_TEST_TRANSPORT=plain QUERN_TEST_TRANSPORT=buffering ${over_tls} SOURCES
  buffer_test.c buffered_test.c cancel_test.c close_test.c gap_test.c late_start_test.c send_file_test.c
  relay_test.c stream_test.c)
# The same program in the simulator. Further arguments are passed to it.
function(simulate_streams transport seed)
  set(test stream_tests.${transport}.sim.${seed})
  add_test(NAME ${test} COMMAND stream_tests ${ARGN})
  set_tests_properties(${test} PROPERTIES TIMEOUT 300 LABELS "contract;sim" ENVIRONMENT
                       "QUERN_BACKEND=sim;QUERN_TEST_TRANSPORT=${transport};QUERN_TEST_SEED=${seed}")
endfunction()
simulate_streams(plain 1)
if(NOT thread IN_LIST sanitizers) # A simulation has one thread.
  simulate_streams(buffering 2)
endif()
if(TARGET quern::tls)
  # The handshakes of this one test take most of the suite's time, so only one seed has it.
  set(quickly -streams_that_close_while_in_line*)
  simulate_streams(tls 3 ${quickly})
  if(NOT sanitizers)
    simulate_streams(tls 4 ${quickly})
    simulate_streams(tls 5)
  endif()
endif()
quern_add_suite(extending_tests LABELS contract SOURCES
  extending_test.c ../programs/manual/extending.c)
quern_add_suite(poll_tests LABELS contract SOURCES poll_test.c)
quern_add_suite(socket_tests LABELS contract SOURCES
  message_test.c socket_hook_test.c udp_test.c ../programs/manual/udp.c)
quern_add_suite(misuse_tests LABELS contract SOURCES leftover_test.c misuse_test.c)
quern_add_suite(scheduler_tests LABELS contract TIMEOUT 300 LIBRARIES $<$<BOOL:${UNIX}>:m> SOURCES
  channel_test.c job_property_test.c job_test.c jobs.c lane_test.c semaphore_test.c stats_test.c)

quern_add_suite(services_tests LABELS contract SOURCES
  bridge_test.c process_test.c resolve_test.c signal_test.c watch_test.c)
add_executable(child_program child_program.c)
target_link_libraries(child_program PRIVATE PkgConfig::LIBUV)
add_dependencies(services_tests child_program)
# Wine starts a Windows program's children itself; qemu-user does not.
set(child_command $<TARGET_FILE:child_program>)
if(UNIX)
  list(PREPEND child_command ${CMAKE_CROSSCOMPILING_EMULATOR})
elseif(CMAKE_CROSSCOMPILING)
  string(PREPEND child_command Z:) # Wine's drive for the root, which may not be the child's.
endif()
list(JOIN child_command "\",\"" child_command)
target_compile_definitions(services_tests PRIVATE "CHILD_COMMAND=\"${child_command}\"")

# Apple's and Microsoft's linkers cannot put a mock in.
if(NOT APPLE AND NOT MSVC)
  quern_add_suite(lookup_tests LABELS contract SOURCES lookup_test.c)
  foreach(mocked quern__resolver_find_addresses quern__resolver_free
                 quern__resolver_find_name quern_connect)
    target_link_options(lookup_tests PRIVATE LINKER:-wrap,${mocked}) # zig knows only this form.
  endforeach()
endif()

quern_add_suite(parallel_tests LABELS contract SOURCES parallel_test.c)
