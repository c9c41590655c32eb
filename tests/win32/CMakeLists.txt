# What only Windows has, or does in a way of its own.
quern_add_suite(win32_tests LABELS win32 LIBRARIES quern_private
                SOURCES console_test.c file_test.c inspect.c path_test.c pipe_test.c
                        socket_test.c system_test.c)

if(QUERN_BUILD_SHARED)
  quern_add_test(win32_library LABELS win32 SOURCES library_test.c)
  add_dependencies(win32_library quern_shared)
  target_compile_definitions(win32_library PRIVATE
                             LIBRARY_NAME="$<TARGET_FILE_NAME:quern_shared>")
endif()
if(NOT MSVC) # Its linker cannot put a mock in.
  quern_add_suite(watch_overflow_tests LABELS os SOURCES watch_overflow_test.c)
  target_link_options(watch_overflow_tests PRIVATE LINKER:--wrap=uv_fs_event_start)
endif()

# Microsoft's linker cannot put a mock in.
if(NOT MSVC)
  quern_add_suite(win32_control_tests LABELS os SOURCES control_test.c)
  target_link_options(win32_control_tests PRIVATE LINKER:--wrap=WSASendMsg)
endif()
