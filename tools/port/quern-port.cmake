# How the sources that quern-port has translated are built.

# Run as a script, it copies a program to its own name, which a build tool might misread.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${PROGRAM}.name" name)
  file(MAKE_DIRECTORY "${FOLDER}")
  file(REMOVE "${FOLDER}/${name}")
  file(COPY_FILE "${PROGRAM}" "${FOLDER}/${name}")
  return()
endif()

if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -g1) # Whether NDEBUG is defined is the project's choice.
endif()

# Microsoft's compiler draws no conclusions from these kinds of undefined behaviour.
set(quern_port_options -fwrapv -fno-delete-null-pointer-checks -fno-finite-loops -fms-extensions
    -fsigned-char -U_FORTIFY_SOURCE -Ulinux -Uunix -Wno-multichar -Wno-attributes
    -Wno-deprecated-declarations -Wno-format)
set(quern_port_c_options -std=gnu17 -fcommon -Werror=implicit-function-declaration)
set(quern_port_cxx_options -Wno-narrowing -Wno-write-strings -Wno-register -Wno-invalid-offsetof)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|amd64")
  list(APPEND quern_port_options -mms-bitfields)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  list(APPEND quern_port_options -ferror-limit=0 -fno-spell-checking -Wno-microsoft
       -Wmicrosoft-cast -Wno-incompatible-ms-struct -Wno-ignored-attributes
       -Wno-error=int-conversion -Wno-error=incompatible-function-pointer-types
       -Wno-error=implicit-int -Wno-unknown-warning-option -gdwarf-4)
  # The system's headers must go on seeing GNU's compiler.
  list(APPEND quern_port_cxx_options -fms-compatibility -fms-compatibility-version=19.30
       -fgnuc-version=4.2.1 -U_MSC_VER -U_MSC_FULL_VER -U_MSC_EXTENSIONS -D__STDC__=1
       -Wno-builtin-macro-redefined -fdelayed-template-parsing -fno-strict-return
       -Wno-address-of-temporary -Wno-reserved-user-defined-literal -Wno-return-type
       -Wno-dynamic-exception-spec)
else()
  # GCC lets a function that ends without a value run on into the next.
  list(APPEND quern_port_cxx_options -fpermissive -fno-lifetime-dse -Werror=return-type
       -Wno-literal-suffix)
endif()

# quern_port_target(NAME PROGRAM|STATIC|SHARED STANDARD 17|20 SOURCES ... [LIBRARIES ...]
#                   [LOW_ADDRESSES])
# With LOW_ADDRESSES, a program's pointers fit in 31 bits.
function(quern_port_target name kind)
  cmake_parse_arguments(PARSE_ARGV 2 arg LOW_ADDRESSES STANDARD "SOURCES;LIBRARIES")
  if(kind STREQUAL PROGRAM)
    add_executable(${name} ${arg_SOURCES})
  else()
    add_library(${name} ${kind} ${arg_SOURCES})
  endif()
  if(arg_LOW_ADDRESSES)
    target_link_options(${name} PRIVATE -no-pie LINKER:--wrap=main)
    target_sources(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/low_addresses.c")
  endif()
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(${name} PRIVATE QUERN_PORT)
  target_compile_options(${name} PRIVATE ${quern_port_options}
    "$<$<COMPILE_LANGUAGE:C>:${quern_port_c_options}>"
    "$<$<COMPILE_LANGUAGE:CXX>:-std=gnu++${arg_STANDARD};${quern_port_cxx_options}>")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} quern::iocp m)
endfunction()

# Copies the program, once it is built, to bin/FILE_NAME. That name may be any text.
function(quern_port_copy name file_name)
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/${name}.name" "${file_name}")
  add_custom_command(TARGET ${name} POST_BUILD VERBATIM
                     COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=${CMAKE_CURRENT_BINARY_DIR}/${name}"
                             "-DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/bin"
                             -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
endfunction()
