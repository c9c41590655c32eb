/* The wide streams of a program from quern-port, whose wchar_t is UTF-16.
 *
 * The system's streams of its own wchar_t do the formatting, with a UTF-16 unit in each of their
 * characters. What reaches a file or the console is UTF-8. */
#ifndef QUERN_IOCP_WIDE_STREAMS_H
#define QUERN_IOCP_WIDE_STREAMS_H

#ifdef __cplusplus
#include <codecvt>
#include <iostream>
#include <locale>
#include <sstream>

#include "quern_file_streams.h"

namespace quern_port {

inline std::wstring to_system(const std::u16string &text) {
    return std::wstring(text.begin(), text.end());
}

inline std::u16string from_system(const std::wstring &text) {
    return std::u16string(text.begin(), text.end());
}

/* Keeps no characters, so that its output stays in order with printf's, and threads may share it.
 */
class console_buffer : public std::wstreambuf {
  public:
    explicit console_buffer(FILE *stream) : file(stream) {
    }

  private:
    std::streamsize xsputn(const wchar_t *text, std::streamsize count) override {
        return fputs(to_utf8(std::u16string(text, text + count)).c_str(), file) < 0 ? 0 : count;
    }

    int_type overflow(int_type unit) override {
        wchar_t character = traits_type::to_char_type(unit);
        return unit == WEOF || xsputn(&character, 1) == 1 ? 0 : WEOF;
    }

    int sync() override {
        return fflush(file);
    }

    int_type underflow() override {
        char16_t units[sizeof line / sizeof *line];
        if (!fgetws(units, sizeof line / sizeof *line, file))
            return WEOF;
        setg(line, line, std::copy(units, units + wcslen(units), line));
        return traits_type::to_int_type(*line);
    }

    FILE *file;
    wchar_t line[256];
};

template <typename Stream> struct string_stream : Stream {
    string_stream() = default;
    explicit string_stream(const std::u16string &text) : Stream(to_system(text)) {
    }
    std::u16string str() const {
        return from_system(Stream::str());
    }
    void str(const std::u16string &text) {
        Stream::str(to_system(text));
    }
};

template <typename Stream> struct wide_file_stream : file_stream<Stream> {
    wide_file_stream() {
        imbue(std::locale::classic());
    }
    template <typename Path, typename... Mode>
    explicit wide_file_stream(const Path &path, Mode... mode) : wide_file_stream() {
        this->open(path, mode...);
    }
    std::locale imbue(const std::locale &locale) {
        return Stream::imbue(std::locale(locale, new std::codecvt_utf8_utf16<wchar_t>));
    }
};

} // namespace quern_port

namespace std {

inline wostream quern_wcout(new quern_port::console_buffer(stdout));
inline wostream quern_wcerr(new quern_port::console_buffer(stderr));
inline wistream quern_wcin(new quern_port::console_buffer(stdin));
using quern_wstringstream = quern_port::string_stream<wstringstream>;
using quern_wistringstream = quern_port::string_stream<wistringstream>;
using quern_wostringstream = quern_port::string_stream<wostringstream>;
using quern_wfstream = quern_port::wide_file_stream<wfstream>;
using quern_wifstream = quern_port::wide_file_stream<wifstream>;
using quern_wofstream = quern_port::wide_file_stream<wofstream>;

/* For `basic_ostream<TCHAR>` and its kin. */
#define QUERN_PORT_STREAM(name, Narrow, Wide)                                                      \
    template <typename Unit, typename...>                                                          \
    using quern_basic_##name = conditional_t<is_same_v<Unit, char>, Narrow, Wide>;
QUERN_PORT_STREAM(istream, istream, wistream)
QUERN_PORT_STREAM(ostream, ostream, wostream)
QUERN_PORT_STREAM(stringstream, stringstream, quern_wstringstream)
QUERN_PORT_STREAM(istringstream, istringstream, quern_wistringstream)
QUERN_PORT_STREAM(ostringstream, ostringstream, quern_wostringstream)
QUERN_PORT_STREAM(fstream, quern_fstream, quern_wfstream)
QUERN_PORT_STREAM(ifstream, quern_ifstream, quern_wifstream)
QUERN_PORT_STREAM(ofstream, quern_ofstream, quern_wofstream)

inline wostream &operator<<(wostream &stream, const u16string &text) {
    return stream << quern_port::to_system(text);
}

inline wostream &operator<<(wostream &stream, const char16_t *text) {
    return stream << u16string(text);
}

inline wostream &operator<<(wostream &stream, char16_t unit) {
    return stream << (wchar_t)unit;
}

inline wistream &operator>>(wistream &stream, u16string &text) {
    wstring word;
    if (stream >> word)
        text = quern_port::from_system(word);
    return stream;
}

inline wistream &operator>>(wistream &stream, char16_t *text) {
    u16string word;
    if (stream >> word)
        wcscpy(text, word.c_str());
    return stream;
}

inline wistream &getline(wistream &stream, u16string &text, char16_t end = u'\n') {
    wstring line;
    getline(stream, line, (wchar_t)end);
    text = quern_port::from_system(line);
    return stream;
}

} // namespace std
#endif

#endif
