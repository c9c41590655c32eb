quern_add_suite(linux_tests LABELS os SOURCES
  cpu_count_test.c fallback_test.c guest_test.c shared_mode_test.c splice_test.c tcp_test.c
  thread_failure_test.c)
target_link_options(linux_tests PRIVATE
  LINKER:--wrap=uv_thread_create_ex,--wrap=open,--wrap=open64,--wrap=uv_poll_init
  LINKER:--wrap=poll)
quern_add_suite(linux_memory_tests LABELS os SOURCES freed_test.c trim_test.c)
quern_add_suite(linux_process_tests LABELS os SOURCES process_test.c)
target_link_options(linux_process_tests PRIVATE LINKER:--wrap=uv_close,--wrap=uv_poll_start)
target_compile_definitions(linux_process_tests PRIVATE $<$<BOOL:${QUERN_BASIC_POSIX}>:QUERN_BASIC_POSIX>)
# The test of the page cache wraps calls by the names that glibc gives them.
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h QUERN_HAVE_GLIBC)
if(QUERN_HAVE_GLIBC)
  quern_add_suite(linux_file_tests LABELS os SOURCES full_disk_test.c page_cache_test.c)
  target_link_options(linux_file_tests PRIVATE
    LINKER:--wrap=pread64,--wrap=preadv64v2,--wrap=sendfile64)
else()
  quern_add_suite(linux_file_tests LABELS os SOURCES full_disk_test.c)
endif()
quern_add_suite(linux_mock_tests LABELS os LIBRARIES quern_private SOURCES
  fuse_test.c shared_sigpipe_test.c small_buffers_test.c)
target_link_options(linux_mock_tests PRIVATE LINKER:--wrap=send,--wrap=socket,--wrap=write)
if(epoll IN_LIST QUERN_BACKENDS)
  quern_add_suite(poller_tests LABELS os LIBRARIES quern_private SOURCES poller_test.c)
  target_link_options(poller_tests PRIVATE LINKER:--wrap=timerfd_settime)
endif()
if(io_uring IN_LIST QUERN_BACKENDS)
  quern_add_suite(ring_tests LABELS os SOURCES ring_test.c)
  target_link_options(ring_tests PRIVATE LINKER:--wrap=io_uring_submit)
endif()
quern_add_suite(linux_watch_tests LABELS os SOURCES burst_test.c resolver_test.c watch_test.c)
target_compile_definitions(linux_watch_tests PRIVATE
  "DEFERS_SIGNALS=$<IN_LIST:thread,${sanitizers}>")
if(NOT QUERN_BASIC_POSIX)
  quern_add_suite(linux_udp_tests LABELS os SOURCES udp_offload_test.c)
  target_link_options(linux_udp_tests PRIVATE LINKER:--wrap=sendmsg,--wrap=sendmmsg)
endif()
