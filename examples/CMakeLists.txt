add_executable(echo_server echo_server.c)
target_link_libraries(echo_server PRIVATE quern::quern)

add_executable(broadcast broadcast.c)
target_link_libraries(broadcast PRIVATE quern_tools_common)

add_executable(mixed_server mixed_server.c)
target_link_libraries(mixed_server PRIVATE quern_tools_common)
