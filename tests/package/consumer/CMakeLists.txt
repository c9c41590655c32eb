# A user's project. It gets Quern from the git URL in FETCH, the folder in SUBDIRECTORY, or else
# find_package.
cmake_minimum_required(VERSION 3.21)
project(consumer VERSION 7 LANGUAGES C)

# What Quern must leave as it found it.
function(describe_settings result)
  foreach(name COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
    get_directory_property(value ${name})
    string(APPEND settings "${name}=${value}\n")
  endforeach()
  foreach(name BUILD_SHARED_LIBS BUILD_TESTING CMAKE_BUILD_TYPE CMAKE_C_FLAGS CMAKE_C_STANDARD
               CMAKE_INSTALL_LIBDIR CMAKE_MODULE_PATH CMAKE_POSITION_INDEPENDENT_CODE
               CMAKE_PROJECT_VERSION CMAKE_RUNTIME_OUTPUT_DIRECTORY CPACK_GENERATOR LIBUV_FOUND)
    string(APPEND settings "${name}=${${name}}\n")
  endforeach()
  set(${result} "${settings}" PARENT_SCOPE)
endfunction()

describe_settings(before)
if(FETCH)
  include(FetchContent)
  FetchContent_Declare(quern GIT_REPOSITORY ${FETCH} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(quern)
elseif(SUBDIRECTORY)
  add_subdirectory(${SUBDIRECTORY} quern)
else()
  find_package(quern ${VERSION} REQUIRED)
endif()
describe_settings(after)
if(NOT before STREQUAL after)
  message(FATAL_ERROR "Quern changed the settings from\n${before}to\n${after}")
endif()

add_executable(native native.c)
target_link_libraries(native PRIVATE quern::quern)
add_executable(win32 win32.c)
target_link_libraries(win32 PRIVATE quern::iocp)
if(TLS)
  add_executable(tls tls.c)
  target_link_libraries(tls PRIVATE quern::tls)
endif()
