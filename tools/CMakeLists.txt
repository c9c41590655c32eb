add_subdirectory(common)

add_executable(quern-echo echo.c)
target_link_libraries(quern-echo PRIVATE quern_tools_tls)

add_executable(quern-load load/main.c load/pattern.c load/report.c load/traffic.c)
target_link_libraries(quern-load PRIVATE quern_tools_tls)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Never built here: it puts the file in the linter's database.
  add_library(quern_port_low_addresses OBJECT EXCLUDE_FROM_ALL port/low_addresses.c)
endif()

# Likewise, where OpenSSL is found.
add_library(quern_tools_without_tls OBJECT EXCLUDE_FROM_ALL common/tls_missing.c)
target_link_libraries(quern_tools_without_tls PRIVATE quern_tools_common)
