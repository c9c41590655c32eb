/* ATL's conversions between narrow and wide text. */
#ifndef QUERN_IOCP_ATLCONV_H
#define QUERN_IOCP_ATLCONV_H

#include "tchar.h"
#include "windows.h"

#ifdef __cplusplus
#include <list>
#include <string>

namespace ATL {

/* Both code pages that a program may name are UTF-8. */
template <typename Unit> class quern_converted {
  public:
    quern_converted(const char *from, UINT = CP_ACP) : null(!from) {
        convert(from ? from : "", text);
    }
    quern_converted(const WCHAR *from, UINT = CP_ACP) : null(!from) {
        convert(from ? from : u"", text);
    }
    operator Unit *() const {
        return null ? nullptr : const_cast<Unit *>(text.c_str());
    }

  private:
    static void convert(const Unit *from, std::basic_string<Unit> &to) {
        to = from;
    }
    template <typename = void> static void convert(const char *from, std::u16string &to) {
        to.resize(quern_iocp_mbstowcs(nullptr, from, 0));
        quern_iocp_mbstowcs(&to[0], from, to.size());
    }
    template <typename = void> static void convert(const WCHAR *from, std::string &to) {
        to.resize(quern_iocp_wcstombs(nullptr, from, 0));
        quern_iocp_wcstombs(&to[0], from, to.size());
    }

    bool null;
    std::basic_string<Unit> text;
};

typedef quern_converted<char> CW2A, CT2A, CT2CA, CA2A;
typedef quern_converted<WCHAR> CA2W, CT2W, CT2CW, CW2W;
typedef quern_converted<TCHAR> CA2T, CA2CT, CW2T, CW2CT;

/* Keeps the results of the older macros until the end of the block that has USES_CONVERSION. */
template <typename Unit> struct quern_conversions : std::list<quern_converted<Unit>> {
    template <typename Text> Unit *keep(const Text &text) {
        this->emplace_back(text);
        return this->back();
    }
};

} // namespace ATL

using namespace ATL;

#define USES_CONVERSION                                                                            \
    ATL::quern_conversions<char> quern_narrow;                                                     \
    ATL::quern_conversions<WCHAR> quern_wide
#define W2A quern_narrow.keep
#define W2CA W2A
#define T2A W2A
#define T2CA W2A
#define A2W quern_wide.keep
#define A2CW A2W
#define T2W A2W
#define T2CW A2W
#define A2T QUERN_IOCP_T(W2A, A2W)
#define A2CT A2T
#define W2T A2T
#define W2CT A2T
#endif

#endif
