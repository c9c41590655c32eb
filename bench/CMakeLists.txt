if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT QUERN_BUILD_PROGRAMS)
  message(FATAL_ERROR "QUERN_BUILD_BENCH needs Linux and QUERN_BUILD_PROGRAMS")
endif()

# The peers that are written in C++ get the very flags that Quern does.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(CMAKE_CXX_FLAGS "${CMAKE_C_FLAGS}")
set(CMAKE_CXX_FLAGS_${build_type} "${CMAKE_C_FLAGS_${build_type}}")

find_package(TBB REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)

# Cases register themselves, so adding one takes only a new file.
file(GLOB cases CONFIGURE_DEPENDS cases/*.c cases/*.cpp)

add_executable(quern-bench harness/main.c harness/report.c harness/run.c harness/server.c
                           harness/support.c ${cases})
target_include_directories(quern-bench PRIVATE harness)
target_include_directories(quern-bench SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
target_link_libraries(quern-bench PRIVATE quern::quern quern_tools_common PkgConfig::LIBUV TBB::tbb
                                          PkgConfig::LIBURING Threads::Threads m)
