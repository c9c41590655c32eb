# All but main.c, so that the tests can run it in the simulator.
add_library(kv_core STATIC bytes.c change.c channels.c checksum.c client.c commands.c expiry.c keys.c
                           lists.c log.c log_file.c queues.c reply.c request.c server.c session.c
                           store.c table.c)
target_include_directories(kv_core INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(kv_core PUBLIC quern::quern)

add_executable(kv_server main.c)
target_link_libraries(kv_server PRIVATE kv_core quern_tools_tls PkgConfig::LIBUV)
