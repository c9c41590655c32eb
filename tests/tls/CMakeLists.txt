add_library(quern_tls_support STATIC certificates.c)
target_link_libraries(quern_tls_support PUBLIC quern::tls PkgConfig::QUERN_OPENSSL)
