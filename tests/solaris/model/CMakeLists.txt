# Solaris's asynchronous I/O and event ports, on Linux. The library itself links this, so it is
# added from src/solaris/sources.cmake.
add_library(quern_solaris_model STATIC aio.c faults.c port.c wrappers.c)
target_include_directories(quern_solaris_model PUBLIC include)
target_link_libraries(quern_solaris_model PRIVATE quern_private Threads::Threads
                      INTERFACE -Wl,--wrap=close,--wrap=fork)
set_target_properties(quern_solaris_model PROPERTIES C_VISIBILITY_PRESET hidden
                                                     POSITION_INDEPENDENT_CODE ON)
