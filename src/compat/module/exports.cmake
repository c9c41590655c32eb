# The table of GetProcAddress, which is made from the layer's headers. Included, this file adds the
# table to `sources`. Run as a script, it writes the table for the headers in FOLDER to OUTPUT.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.c)
  list(TRANSFORM header_names PREPEND ${headers}/ OUTPUT_VARIABLE header_paths)
  add_custom_command(
    OUTPUT ${exports}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${headers} -DOUTPUT=${exports} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${header_paths} ${CMAKE_CURRENT_LIST_FILE}
    VERBATIM)
  list(APPEND sources ${exports})
  return()
endif()

cmake_policy(VERSION 3.16)
set(word "[A-Za-z0-9_]")
set(includes "")
set(names "")
set(aliases "")

macro(add_export name function)
  list(APPEND names ${name})
  set(function_${name} ${function})
endmacro()

# Winsock's calls that are the system's own here, or are declared under another name.
foreach(name freeaddrinfo gethostname inet_addr inet_ntoa inet_ntop inet_pton)
  add_export(${name} ${name})
endforeach()
add_export(select quern_iocp_select)
# On macOS these are only macros. Each conversion is its own inverse.
foreach(name hton ntoh)
  add_export(${name}l convert_long)
  add_export(${name}s convert_short)
endforeach()

file(GLOB headers RELATIVE ${FOLDER} ${FOLDER}/*.h)
foreach(header IN LISTS headers)
  file(READ ${FOLDER}/${header} text)
  string(REGEX REPLACE "__attribute__\\(\\(${word}+\\)\\)" "" text "${text}")
  # The other functions in lower case are the C library's, which no system library exports.
  string(REGEX MATCHALL "\nQUERN_IOCP_API[^(;]*[ *\n]([A-Z]|time[A-Z]|[a-z]+socket)${word}*\\("
         calls "${text}")
  foreach(call IN LISTS calls)
    string(REGEX MATCH "(${word}+)\\($" ignored "${call}")
    add_export(${CMAKE_MATCH_1} ${CMAKE_MATCH_1})
  endforeach()
  string(REGEX MATCHALL "\nQUERN_IOCP_BSD\\([^,]+, ${word}+" socket_calls "${text}")
  foreach(call IN LISTS socket_calls)
    string(REGEX MATCH "${word}+$" name "${call}")
    add_export(${name} quern_iocp_${name})
  endforeach()
  if(calls OR socket_calls)
    string(APPEND includes "#include <quern/iocp/${header}>\n")
  endif()
  string(REGEX MATCHALL "#define [A-Z]${word}+ [A-Za-z]${word}+\n" found "${text}")
  list(APPEND aliases ${found})
endforeach()

foreach(alias IN LISTS aliases)
  string(REGEX MATCH "(${word}+) (${word}+)\n" ignored "${alias}")
  if(DEFINED function_${CMAKE_MATCH_2} AND NOT DEFINED function_${CMAKE_MATCH_1})
    add_export(${CMAKE_MATCH_1} ${function_${CMAKE_MATCH_2}})
  endif()
endforeach()

list(REMOVE_DUPLICATES names)
list(SORT names)
set(rows "")
foreach(name IN LISTS names)
  string(APPEND rows "    {\"${name}\", (void (*)(void))${function_${name}}},\n")
endforeach()
file(WRITE ${OUTPUT} "/* Written by exports.cmake. */
#include \"compat/module/exports.h\"

${includes}
#pragma GCC diagnostic ignored \"-Wdeprecated-declarations\"

static uint32_t convert_long(uint32_t value) {
    return htonl(value);
}

static uint16_t convert_short(uint16_t value) {
    return htons(value);
}

const struct export compat_exports[] = {
${rows}};
const size_t compat_export_count = ARRAYSIZE(compat_exports);
")
