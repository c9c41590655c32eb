# The fair queue by itself, on a virtual clock.
foreach(name queue property theory)
  quern_add_test(fair_${name} SOURCES ${name}_test.c LIBRARIES $<$<BOOL:${UNIX}>:m> LABELS fair)
endforeach()
