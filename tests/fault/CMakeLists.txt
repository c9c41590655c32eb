set(built_in ${QUERN_BACKENDS})
# The faults would hit the Solaris model's own calls. It has faults of its own, in tests/solaris.
list(FILTER QUERN_BACKENDS EXCLUDE REGEX ^solaris)
if(QUERN_SANITIZE MATCHES thread)
  list(SUBLIST QUERN_BACKENDS 0 1 QUERN_BACKENDS) # Its threads are slow to start.
endif()
set(sources faults.c fiber_test.c io_test.c relay_test.c runtime_test.c sweep.c window_test.c)
if(TARGET quern_tls_peer)
  list(APPEND sources tls_test.c)
endif()
quern_add_suite(fault_tests LABELS harness SOURCES ${sources}
                LIBRARIES $<TARGET_NAME_IF_EXISTS:quern_tls_peer>)
target_include_directories(fault_tests PRIVATE ../tls)

file(STRINGS faults.c lines REGEX "^(FAULT|SYSTEM_FAULT|UV_FAULT)\\(")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS faults.c)
string(REGEX MATCHALL "FAULT\\([a-z0-9_]+" names "${lines}")
list(TRANSFORM names REPLACE "FAULT\\(" "LINKER:--wrap=")
target_link_options(fault_tests PRIVATE ${names})
if(io_uring IN_LIST built_in)
  target_compile_definitions(fault_tests PRIVATE WITH_IO_URING)
endif()
