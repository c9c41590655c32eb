# The target quern::curl, if libcurl is found. From 7.84 on, any thread may initialise it.

option(QUERN_CURL "Build quern::curl if libcurl 7.84 is found" ON)
if(NOT QUERN_CURL)
  return()
endif()
pkg_check_modules(QUERN_LIBCURL QUIET IMPORTED_TARGET GLOBAL libcurl>=7.84)
if(NOT QUERN_LIBCURL_FOUND)
  message(STATUS "libcurl 7.84 was not found, so quern::curl is left out")
  return()
endif()

foreach(linkage IN LISTS quern_linkages)
  set(target quern_curl_${linkage})
  quern_add_linkage(${target} curl ${linkage} adapter.c
                    socket_copy_$<IF:$<BOOL:${WIN32}>,win32,posix>.c)
  target_link_libraries(${target} PUBLIC quern_${linkage} PkgConfig::QUERN_LIBCURL
                        PRIVATE $<BUILD_INTERFACE:quern_private>)
endforeach()
if(TARGET quern_curl_shared)
  target_compile_definitions(quern_curl_shared PRIVATE QUERN_BUILDING_SHARED)
endif()

# Never built: it puts the file in the linter's database.
add_library(quern_curl_for_windows OBJECT EXCLUDE_FROM_ALL socket_copy_win32.c)
target_link_libraries(quern_curl_for_windows PRIVATE quern_private quern_static PkgConfig::QUERN_LIBCURL)
