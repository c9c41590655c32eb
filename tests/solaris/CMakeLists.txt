add_library(quern_solaris_support STATIC steering.c)
target_link_libraries(quern_solaris_support PUBLIC quern_test_support quern_solaris_model)

# A suite runs once for each of QUERN_BACKENDS, so that is narrowed to the ones that it is about.
function(quern_add_solaris_suite name backends)
  list(FILTER QUERN_BACKENDS INCLUDE REGEX "^(${backends})$")
  quern_add_suite(${name} LABELS os LIBRARIES quern_solaris_support quern_private SOURCES ${ARGN})
endfunction()

quern_add_solaris_suite(solaris_model_tests "solaris" model_aio_test.c model_port_test.c)
quern_add_solaris_suite(solaris_port_tests "solaris|solaris_direct" event_port_test.c)
quern_add_solaris_suite(solaris_aio_tests "solaris" aio_test.c)
quern_add_solaris_suite(solaris_rival_tests "solaris" rival_test.c)
