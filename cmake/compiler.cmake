# The flags that all of the project's own code is built with.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The type of build" FORCE)
  endif()
endif()

if(MSVC)
  add_compile_options(/W3 /utf-8 $<$<COMPILE_LANG_AND_ID:C,MSVC>:/experimental:c11atomics>
                      $<$<BOOL:${QUERN_WERROR}>:/WX>)
else()
  add_compile_options(-Wall -Wextra -Wshadow -Wundef
                      "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
                      $<$<BOOL:${QUERN_WERROR}>:-Werror>)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
elseif(WIN32)
  # Windows 10, and C's own string functions and printf formats. The kernel's STATUS_ macros
  # would clash with the backend interface's names.
  add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN WIN32_NO_STATUS NOMINMAX
                          $<IF:$<BOOL:${MSVC}>,_CRT_SECURE_NO_WARNINGS,__USE_MINGW_ANSI_STDIO=1>)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "SunOS")
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wno-strict-prototypes>) # Its SIG_IGN is not one.
endif()

if(QUERN_SANITIZE)
  add_compile_options(-fsanitize=${QUERN_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${QUERN_SANITIZE})
endif()
