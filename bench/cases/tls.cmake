if(NOT TARGET quern::tls)
  message(FATAL_ERROR "QUERN_BUILD_BENCH needs OpenSSL 3")
endif()
target_link_libraries(quern-bench PRIVATE quern::tls PkgConfig::QUERN_OPENSSL)
