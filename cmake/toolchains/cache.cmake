# Sets quern_cache: where the scripts keep what they fetch and build, outside the tree.

if(NOT "$ENV{QUERN_CACHE}" STREQUAL "")
  set(quern_cache $ENV{QUERN_CACHE})
elseif(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(quern_cache $ENV{XDG_CACHE_HOME}/quern)
else()
  set(quern_cache $ENV{HOME}/.cache/quern)
endif()
