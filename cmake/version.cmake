# Reads the version from its header. Sets quern_version, and quern_abi: the part of it that releases
# with the same ABI share.

set(header ${CMAKE_CURRENT_LIST_DIR}/../include/quern/version.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} text)
string(REGEX MATCH "_MAJOR ([0-9]+).*_MINOR ([0-9]+).*_PATCH ([0-9]+)" text "${text}")
set(quern_version ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3})
if(CMAKE_MATCH_1 EQUAL 0)
  set(quern_abi 0.${CMAKE_MATCH_2})
else()
  set(quern_abi ${CMAKE_MATCH_1})
endif()
