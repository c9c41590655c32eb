# Seeded property tests of private data structures.
foreach(name clock deque detour distribution host_name inbox service slab trust vector wheel)
  quern_add_test(unit_${name} SOURCES ${name}_test.c LIBRARIES quern_private LABELS unit)
endforeach()
