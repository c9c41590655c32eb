# Seeded property tests of private data structures.
foreach(name blocking_request deque distribution host_name inbox service slab thread_state vector wheel)
  quern_add_test(unit_${name} SOURCES ${name}_test.c LIBRARIES quern_private LABELS unit)
endforeach()
