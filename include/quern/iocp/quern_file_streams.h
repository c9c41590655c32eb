/* The file streams of a program from quern-port. They take Windows's paths, narrow or wide, and
 * read CRLF as a newline unless they are binary. */
#ifndef QUERN_IOCP_FILE_STREAMS_H
#define QUERN_IOCP_FILE_STREAMS_H

#ifdef __cplusplus
#include <fstream>

#include "quern_port.h"

namespace quern_port {

inline std::string to_utf8(const std::u16string &text) {
    std::string narrow(quern_iocp_wcstombs(nullptr, text.c_str(), 0), '\0');
    quern_iocp_wcstombs(&narrow[0], text.c_str(), narrow.size());
    return narrow;
}

inline std::string to_utf8(const std::string &text) {
    return text;
}

template <typename Stream> struct file_stream : Stream {
    file_stream() = default;
    template <typename Path, typename = decltype(to_utf8(std::declval<const Path &>()))>
    explicit file_stream(const Path &path, int mode = usual_mode) {
        open(path, mode);
    }
    template <typename Path> void open(const Path &path, int mode = usual_mode) {
        struct opening {
            Stream *stream;
            std::ios::openmode mode;
        } wanted = {this, (std::ios::openmode)mode};
        bool reads_text = !(mode & (std::ios::binary | std::ios::out | std::ios::app)) && reads;
        auto open = [](const char *native, void *context) {
            auto *given = (opening *)context;
            given->stream->open(native, given->mode);
        };
        if (!quern_iocp_open_path(to_utf8(path).c_str(), reads_text, open, &wanted))
            this->setstate(std::ios::failbit);
    }

  private:
    typedef typename Stream::char_type Unit;
    static constexpr bool reads = std::is_base_of_v<std::basic_istream<Unit>, Stream>;
    static constexpr int usual_mode =
        (reads ? (int)std::ios::in : 0) |
        (std::is_base_of_v<std::basic_ostream<Unit>, Stream> ? (int)std::ios::out : 0);
};

} // namespace quern_port

namespace std {
using quern_fstream = quern_port::file_stream<fstream>;
using quern_ifstream = quern_port::file_stream<ifstream>;
using quern_ofstream = quern_port::file_stream<ofstream>;
} // namespace std
#endif

#endif
