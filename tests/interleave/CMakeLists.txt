# The library once more, with switch_points.h forced in, and with this folder's backends.
get_target_property(sources quern_static SOURCES)
list(FILTER sources INCLUDE REGEX "^[a-z]+/")
list(FILTER sources EXCLUDE REGEX "^(linux|solaris)/|^posix/backend")
list(APPEND sources linux/system.c linux/inotify.c linux/watch.c)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_executable(interleave ${sources} backend.c cancel_scenarios.c explorer.c fork_scenarios.c
               hand_off_scenarios.c main.c queue_scenarios.c scheduler_scenarios.c system.c)
target_sources(interleave PRIVATE scope_scenarios.c)
target_include_directories(interleave PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(interleave PRIVATE quern_private PkgConfig::LIBUV Threads::Threads)
target_compile_definitions(interleave PRIVATE QUERN_PLAIN_NAMES QUERN_TINY_QUEUES)
target_compile_options(interleave PRIVATE -Og -g1 -UNDEBUG
                       "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/switch_points.h")
foreach(name cpu_count yield sleep at_thread_exit probe_open probe_cpu_ns probe_is_runnable
             barrier_prepare barrier)
  target_link_options(interleave PRIVATE LINKER:--wrap=system_${name})
endforeach()
target_link_options(interleave PRIVATE LINKER:--wrap=thread_take_number)

# Other builds would explore just the same, and the switch points are GCC's built-in functions.
if(CMAKE_BUILD_TYPE STREQUAL "RelWithDebInfo" AND CMAKE_C_COMPILER_ID STREQUAL "GNU" AND
   NOT QUERN_SANITIZE)
  add_test(NAME interleave COMMAND interleave)
  set_tests_properties(interleave PROPERTIES TIMEOUT 120 LABELS harness)
else()
  set_target_properties(interleave PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
