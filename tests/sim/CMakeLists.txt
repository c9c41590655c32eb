# The simulator, and the runtime on it. They use the public API only.
add_library(quern_sim_support STATIC support.c)
target_link_libraries(quern_sim_support PUBLIC quern_static PkgConfig::CMOCKA)
foreach(name disk network scale seeds waiting)
  quern_add_test(sim_${name} SOURCES ${name}_test.c LIBRARIES quern_sim_support LABELS sim)
endforeach()

if(QUERN_BUILD_PROGRAMS)
  add_test(NAME sim_write_ahead_log COMMAND write_ahead_log --simulate 100)
  set_tests_properties(sim_write_ahead_log PROPERTIES TIMEOUT 120 LABELS sim
                       PASS_REGULAR_EXPRESSION "kept all [1-9][0-9]* acknowledged records")
endif()
