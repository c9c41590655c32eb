# The Win32 layer: the target quern::iocp, and quern-iocp.pc at the top of the build tree.

function(quern_iocp_write_pc)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "REQUIRES;CFLAGS;LIBS")
  list(JOIN arg_REQUIRES " " pc_requires)
  foreach(field cflags libs)
    string(TOUPPER ${field} name)
    list(TRANSFORM arg_${name} REPLACE " " "\\\\ ")
    list(JOIN arg_${name} " " pc_${field})
  endforeach()
  configure_file(quern-iocp.pc.in ${PROJECT_BINARY_DIR}/quern-iocp.pc @ONLY)
endfunction()

if(WIN32)
  add_library(quern_iocp INTERFACE)
  add_library(quern::iocp ALIAS quern_iocp)
  target_link_libraries(quern_iocp INTERFACE ws2_32 mswsock)
  set_target_properties(quern_iocp PROPERTIES EXPORT_NAME iocp)
  quern_iocp_write_pc(LIBS -lws2_32 -lmswsock)
  return()
endif()

# Programs spell the headers in any case, and such names cannot share a checkout on every system.
# Each word of a name may be in lower case, in upper case or capitalised. What is left of a name
# between the words that are known here counts as a word too.
set(words "api|def|ms|nt|sdk|ddk|sock|str|tcp|win|dbg|mm|ws2|shl|base|char")
set(headers ${PROJECT_SOURCE_DIR}/include/quern/iocp)
set(spellings ${PROJECT_BINARY_DIR}/include/quern/iocp/spellings)
file(GLOB header_names CONFIGURE_DEPENDS RELATIVE ${headers} ${headers}/*.h)
list(FILTER header_names EXCLUDE REGEX "^quern")
foreach(header IN LISTS header_names)
  string(REPLACE ".h" "" stem ${header})
  string(REGEX REPLACE "(${words})" ";\\1;" parts ${stem})
  list(FILTER parts EXCLUDE REGEX "^$")
  set(names /)
  foreach(part IN LISTS parts)
    string(TOUPPER ${part} upper)
    string(SUBSTRING ${upper} 0 1 initial)
    string(SUBSTRING ${part} 1 -1 rest)
    set(shorter ${names})
    set(names "")
    foreach(name IN LISTS shorter)
      list(APPEND names ${name}${part} ${name}${upper} ${name}${initial}${rest})
    endforeach()
  endforeach()
  foreach(name IN LISTS names)
    foreach(path ${spellings}${name}.h ${spellings}${name}.H)
      if(NOT EXISTS ${path})
        file(WRITE ${path} "#include <quern/iocp/${header}>\n")
      endif()
    endforeach()
  endforeach()
endforeach()

# What code written for Microsoft's compiler takes for granted.
set(options -fno-strict-aliasing -Wno-unknown-pragmas)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(APPEND options -D_DEFAULT_SOURCE)
elseif(CMAKE_SYSTEM_NAME STREQUAL "SunOS")
  list(APPEND options -D__EXTENSIONS__ -D_REENTRANT -U_XOPEN_SOURCE -D_XOPEN_SOURCE=700)
  set(system_libraries -lsocket -lnsl)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
foreach(linkage IN LISTS quern_linkages)
  set(target quern_iocp_${linkage})
  quern_add_linkage(${target} iocp ${linkage} ${sources})
  target_compile_definitions(${target} PRIVATE QUERN_IOCP_BUILDING)
  if(QUERN_SANITIZE MATCHES thread)
    target_compile_definitions(${target} PRIVATE THREADS_NEVER_RETIRE)
  endif()
  # Without -fpermissive, GCC refuses the `return;` of a `void main`.
  target_compile_options(${target} PUBLIC ${options}
                         INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fpermissive>)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${headers};${spellings}>")
  target_link_libraries(${target} PUBLIC quern_${linkage} Threads::Threads ${system_libraries}
                        PRIVATE $<BUILD_INTERFACE:quern_private> PkgConfig::QUERN_LIBUV)
endforeach()
# For cmake/install.cmake.
set(quern_iocp_options ${options} -pthread PARENT_SCOPE)
set(quern_iocp_libraries ${system_libraries} -pthread -lm PARENT_SCOPE)

if(NOT PROJECT_IS_TOP_LEVEL AND NOT QUERN_INSTALL)
  return()
endif()

# pkg-config has one set of flags for C and C++; a specs file gives an option to C++ alone.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  file(CONFIGURE OUTPUT quern-iocp.specs CONTENT "*cc1plus:\n+ -fpermissive\n")
  list(APPEND options -specs=${CMAKE_CURRENT_BINARY_DIR}/quern-iocp.specs)
endif()
set(requires libuv)
if(io_uring IN_LIST QUERN_BACKENDS)
  list(APPEND requires liburing)
endif()
if(QUERN_SOLARIS_MODEL)
  get_target_property(wrappers quern_solaris_model INTERFACE_LINK_LIBRARIES)
  list(FILTER wrappers INCLUDE REGEX "^-Wl,")
  list(APPEND system_libraries -lquern_solaris_model ${wrappers})
endif()
if(QUERN_SANITIZE)
  list(APPEND system_libraries -fsanitize=${QUERN_SANITIZE})
endif()
set(archives ${CMAKE_ARCHIVE_OUTPUT_DIRECTORY})
quern_iocp_write_pc(
  REQUIRES ${requires}
  CFLAGS -I${PROJECT_SOURCE_DIR}/include -I${headers} -I${spellings} ${options} -pthread
  LIBS -L${archives} ${archives}/libquern-iocp.a ${archives}/libquern.a ${system_libraries}
       -pthread -lm)
