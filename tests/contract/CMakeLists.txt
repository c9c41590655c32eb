# The same sources run on every OS and backend: the public API only, and no OS conditionals.
quern_add_suite(contract_tests LABELS contract TIMEOUT 300 SOURCES
  blocking_test.c buffer_test.c cancel_test.c close_test.c file_control_test.c file_order_test.c
  file_property_test.c file_test.c local_test.c path_test.c send_file_test.c udp_test.c
  memory_test.c net_test.c
  op_test.c pool_test.c port_test.c port_threads_test.c property_test.c runtime_test.c shutdown_test.c status_test.c
  strand_test.c stream_test.c stuck_worker_test.c timer_test.c wait_group_test.c)
quern_add_suite(scheduler_tests LABELS contract TIMEOUT 300 LIBRARIES $<$<BOOL:${UNIX}>:m> SOURCES
  channel_test.c job_property_test.c job_test.c jobs.c lane_test.c semaphore_test.c stats_test.c)
