add_executable(echo_server echo_server.c)
target_link_libraries(echo_server PRIVATE quern::quern)

foreach(source fiber_echo.c race_client.c handover.c replica.c)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE quern::quern)
endforeach()

add_executable(write_ahead_log write_ahead_log.c)
target_link_libraries(write_ahead_log PRIVATE quern::quern)

add_subdirectory(kv_server)
add_subdirectory(tutorial)

add_executable(broadcast broadcast.c)
target_link_libraries(broadcast PRIVATE quern_tools_common)

add_executable(mixed_server mixed_server.c)
target_link_libraries(mixed_server PRIVATE quern_tools_common)

add_executable(sorted_join sorted_join.c)
target_link_libraries(sorted_join PRIVATE quern_tools_common)

add_executable(parallel_sort parallel_sort.c)
target_link_libraries(parallel_sort PRIVATE quern_tools_common)

add_executable(iocp_server iocp_server.c)
target_link_libraries(iocp_server PRIVATE quern::iocp)

add_executable(uv_bridge uv_bridge.c)
target_link_libraries(uv_bridge PRIVATE quern::quern PkgConfig::LIBUV)

add_executable(tcp_proxy tcp_proxy.c)
target_link_libraries(tcp_proxy PRIVATE quern_tools_common)

# Apart, so that it is compiled for each system even where http-parser is missing.
add_library(http_beneath OBJECT http_server/beneath_$<IF:$<BOOL:${WIN32}>,win32,posix>.c)
target_link_libraries(http_beneath PRIVATE quern::quern PkgConfig::LIBUV)
find_path(HTTP_PARSER_INCLUDE_DIR http_parser.h)
find_library(HTTP_PARSER_LIBRARY http_parser)
if(HTTP_PARSER_INCLUDE_DIR AND HTTP_PARSER_LIBRARY)
  add_executable(http_server http_server/cache.c http_server/connection.c http_server/document.c
                             http_server/main.c http_server/reply.c http_server/request.c)
  target_include_directories(http_server SYSTEM PRIVATE ${HTTP_PARSER_INCLUDE_DIR})
  target_link_libraries(http_server PRIVATE http_beneath quern_tools_tls PkgConfig::LIBUV
                                            ${HTTP_PARSER_LIBRARY})
else()
  message(STATUS "Skipping the http_server example: it needs http-parser (libhttp-parser-dev)")
endif()

add_executable(mail_search mail_search/commands.c mail_search/mailbox.c mail_search/maildir.c
                           mail_search/main.c
                           mail_search/match.c mail_search/store.c)
target_link_libraries(mail_search PRIVATE quern_tools_common)
find_path(HIREDIS_INCLUDE_DIR hiredis/hiredis.h)
find_library(HIREDIS_LIBRARY hiredis)
if(HIREDIS_INCLUDE_DIR AND HIREDIS_LIBRARY)
  target_sources(mail_search PRIVATE mail_search/redis.c)
  target_include_directories(mail_search SYSTEM PRIVATE ${HIREDIS_INCLUDE_DIR})
  target_link_libraries(mail_search PRIVATE ${HIREDIS_LIBRARY})
else()
  target_sources(mail_search PRIVATE mail_search/redis_missing.c)
  message(STATUS "Building mail_search without Redis: that needs hiredis (libhiredis-dev)")
endif()

if(TARGET quern::tls)
  add_executable(chat_server chat_server.c)
  target_link_libraries(chat_server PRIVATE quern::tls)
  add_executable(https_get https_get.c)
  target_link_libraries(https_get PRIVATE quern::tls)
  # Standard output must be binary, as a page's body is.
  if(MINGW)
    target_sources(https_get PRIVATE binary_output_mingw.c)
  elseif(MSVC)
    target_link_options(https_get PRIVATE binmode.obj)
  endif()
endif()

pkg_check_modules(QUERN_LIBPQ QUIET IMPORTED_TARGET libpq)
if(QUERN_LIBPQ_FOUND)
  add_executable(postgres_query postgres_query.c)
  target_link_libraries(postgres_query PRIVATE quern::quern PkgConfig::QUERN_LIBPQ)
else()
  message(STATUS "Skipping the postgres_query example: it needs libpq (libpq-dev)")
endif()
