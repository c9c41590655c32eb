# The kv_server example's parsers, and the whole of it in the simulator.
foreach(name log power_loss request)
  quern_add_test(kv_${name} SOURCES ${name}_test.c LIBRARIES kv_core quern_sim_support LABELS sim)
endforeach()
if(QUERN_SANITIZE OR CMAKE_CROSSCOMPILING)
  set_tests_properties(kv_power_loss PROPERTIES ENVIRONMENT QUERN_SIM_SEEDS=100)
endif()
