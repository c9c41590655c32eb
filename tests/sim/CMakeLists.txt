# The simulator, and the runtime on it. They use the public API only.
add_library(quern_sim_support STATIC support.c)
target_link_libraries(quern_sim_support PUBLIC quern_static PkgConfig::CMOCKA)
foreach(name destroy disk lane manual message names network parallel passing relay program scale
             seeds waiting)
  quern_add_test(sim_${name} SOURCES ${name}_test.c LIBRARIES quern_sim_support LABELS sim)
endforeach()
quern_add_test(sim_extending SOURCES extending_test.c ../programs/manual/extending.c
               LIBRARIES quern_sim_support LABELS sim)

if(QUERN_BUILD_PROGRAMS)
  add_test(NAME sim_write_ahead_log COMMAND write_ahead_log --simulate 100)
  set_tests_properties(sim_write_ahead_log PROPERTIES TIMEOUT 120 LABELS sim
                       PASS_REGULAR_EXPRESSION "kept all [1-9][0-9]* acknowledged records")
  add_test(NAME programs.write_ahead_log
           COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:write_ahead_log>
                   "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}"
                   -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/real_log
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/real_log.cmake)
  set_tests_properties(programs.write_ahead_log PROPERTIES TIMEOUT 120 LABELS programs)
endif()
