/* <format> for a program from quern-port. It is {fmt}'s, which takes UTF-16 text too. */
#ifndef QUERN_IOCP_FORMAT_H
#define QUERN_IOCP_FORMAT_H

#ifdef __cplusplus
#if __has_include(<fmt/xchar.h>)
#define FMT_HEADER_ONLY 1
#include <fmt/chrono.h>
#include <fmt/xchar.h>

namespace std {
namespace quern_format = ::fmt;
} // namespace std
#else
#error "std::format needs the headers of the {fmt} library, which Debian calls libfmt-dev"
#endif
#endif

#endif
