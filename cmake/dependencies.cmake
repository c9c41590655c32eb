# Finds libraries, each as an imported target.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# quern_need_module(NAME VERSION): a library that Quern links, as PkgConfig::NAME in capitals. The
# results are cached under Quern's own names, out of the way of a project that includes it.
function(quern_need_module name version)
  string(TOUPPER ${name} target)
  pkg_check_modules(QUERN_${target} REQUIRED IMPORTED_TARGET ${name}>=${version})
  if(NOT TARGET PkgConfig::${target})
    add_library(PkgConfig::${target} ALIAS PkgConfig::QUERN_${target})
  endif()
  set(quern_modules ${quern_modules} ${name}>=${version} PARENT_SCOPE)
endfunction()

set(quern_modules "")
quern_need_module(libuv 1.44)
if(QUERN_BUILD_TESTS)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
endif()
