set(built_in ${QUERN_BACKENDS})
# The faults would hit the Solaris model's own calls. It has faults of its own, in tests/solaris.
list(FILTER QUERN_BACKENDS EXCLUDE REGEX ^solaris)
if(QUERN_SANITIZE MATCHES thread)
  list(SUBLIST QUERN_BACKENDS 0 1 QUERN_BACKENDS) # Its threads are slow to start.
endif()
quern_add_suite(fault_tests LABELS harness SOURCES
  faults.c io_test.c relay_test.c runtime_test.c sweep.c window_test.c)

file(STRINGS faults.c lines REGEX "^(FAULT|SYSTEM_FAULT|UV_FAULT)\\(")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS faults.c)
string(REGEX MATCHALL "FAULT\\([a-z0-9_]+" names "${lines}")
list(TRANSFORM names REPLACE "FAULT\\(" "LINKER:--wrap=")
target_link_options(fault_tests PRIVATE ${names})
if(io_uring IN_LIST built_in)
  target_compile_definitions(fault_tests PRIVATE WITH_IO_URING)
endif()
