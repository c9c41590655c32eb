option(QUERN_TINY_QUEUES "Shrink the internal queues, so that tests reach their overflow paths" OFF)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     base/*.c sched/*.c op/*.c stream/*.c fiber/*.c services/*.c observe/*.c net/*.c fs/*.c sync/*.c
     port/*.c runtime/*.c prefetch/*.c sim/*.c sockets/*.c)
list(REMOVE_ITEM sources services/watch_libuv.c) # The systems that need it add it.
set(libraries PkgConfig::QUERN_LIBUV Threads::Threads)

# Each OS folder adds to `sources` and `libraries` what the system and the chosen backends need.
file(GLOB folders CONFIGURE_DEPENDS */sources.cmake)
foreach(folder IN LISTS folders)
  include(${folder})
endforeach()

foreach(backend IN LISTS QUERN_BACKENDS)
  string(APPEND backend_declarations "extern const struct backend_type ${backend}_backend;\n")
  string(APPEND backend_addresses "&${backend}_backend, ")
endforeach()
configure_file(stream/backend_types.c.in backend_types.c @ONLY)
list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/backend_types.c)

# What code that includes the library's private headers needs: the library, and its unit tests.
include(${PROJECT_SOURCE_DIR}/cmake/private_names.cmake)
add_library(quern_private INTERFACE)
target_link_libraries(quern_private INTERFACE quern_private_names)
target_compile_definitions(quern_private INTERFACE "CONTEXT_HEADER=\"${context_header}\""
                           $<$<BOOL:${QUERN_TINY_QUEUES}>:QUERN_TINY_QUEUES>)
if(QUERN_SANITIZE)
  target_compile_definitions(quern_private INTERFACE QUERN_CHECKS=1)
  target_compile_options(quern_private INTERFACE -UNDEBUG)
else()
  target_compile_definitions(quern_private INTERFACE $<$<CONFIG:Debug>:QUERN_CHECKS=1>)
endif()
if(MSVC)
  target_include_directories(quern_private INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
else()
  # Quoted includes only, since folders such as linux/ share their names with the system's. An
  # operation's private state lies in an array of integers, hence no strict aliasing.
  target_compile_options(quern_private INTERFACE -iquote${CMAKE_CURRENT_SOURCE_DIR}
                         -fno-strict-aliasing)
endif()
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND QUERN_SANITIZE MATCHES thread)
  # Fences here only order wake-ups; every access that needs ordering has its own.
  target_compile_options(quern_private INTERFACE -Wno-tsan)
endif()

# fiber/fiber.h and posix/switch.h give the reasons.
file(GLOB switching CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} fiber/*.c)
if(NOT MSVC)
  set(whole_library_options -fno-lto)
  include(CheckCCompilerFlag)
  foreach(option -fcf-protection=none -mbranch-protection=none)
    string(MAKE_C_IDENTIFIER QUERN_HAS${option} has_option)
    check_c_compiler_flag("-Werror ${option}" ${has_option})
    if(${has_option})
      list(APPEND switching_options ${option})
    endif()
  endforeach()
endif()
# For programs too: a large frame must not step over a stack's guard, and MSVC must not keep the
# address of a thread-local across an await.
set(QUERN_FIBER_OPTIONS "")
if(NOT WIN32)
  check_c_compiler_flag("-Werror -fstack-clash-protection" QUERN_HAS_STACK_PROBES)
endif()
if(QUERN_HAS_STACK_PROBES)
  set(QUERN_FIBER_OPTIONS -fstack-clash-protection)
elseif(CMAKE_C_COMPILER_ID STREQUAL "MSVC")
  set(QUERN_FIBER_OPTIONS /GT)
endif()
set(QUERN_FIBER_OPTIONS ${QUERN_FIBER_OPTIONS} PARENT_SCOPE)
set_source_files_properties(${switching} PROPERTIES COMPILE_OPTIONS "${switching_options}")

foreach(linkage IN LISTS quern_linkages)
  set(target quern_${linkage})
  quern_add_linkage(${target} quern ${linkage} ${sources})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_options(${target} PUBLIC $<$<COMPILE_LANGUAGE:C,CXX>:${QUERN_FIBER_OPTIONS}>)
  target_compile_options(${target} PRIVATE ${whole_library_options})
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:quern_private> ${libraries})
endforeach()
if(TARGET quern_shared)
  target_compile_definitions(quern_shared PRIVATE QUERN_BUILDING_SHARED)
endif()
