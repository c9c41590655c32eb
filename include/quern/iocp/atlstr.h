/* The everyday part of ATL's CString. */
#ifndef QUERN_IOCP_ATLSTR_H
#define QUERN_IOCP_ATLSTR_H

#include "atlconv.h"

#ifdef __cplusplus
#include <algorithm>
#include <type_traits>

namespace ATL {

template <typename Unit> class CStringT {
    typedef std::basic_string<Unit> Text;

  public:
    CStringT() = default;
    CStringT(const char *from) : text(quern_converted<Unit>(from ? from : "")) {
    }
    CStringT(const WCHAR *from) : text(quern_converted<Unit>(from ? from : u"")) {
    }
    CStringT(const Unit *from, int length) : text(from, (size_t)length) {
    }
    explicit CStringT(Unit unit, int count = 1) : text((size_t)count, unit) {
    }
    template <typename Other> CStringT(const CStringT<Other> &from) : CStringT(from.GetString()) {
    }

    operator const Unit *() const {
        return text.c_str();
    }
    const Unit *GetString() const {
        return text.c_str();
    }
    int GetLength() const {
        return (int)text.size();
    }
    bool IsEmpty() const {
        return text.empty();
    }
    void Empty() {
        text.clear();
    }
    Unit GetAt(int index) const {
        return text.at((size_t)index);
    }
    Unit *GetBuffer(int least = 0) {
        text.resize(std::max<size_t>(text.size(), (size_t)least));
        return &text[0];
    }
    void ReleaseBuffer(int length = -1) {
        text.resize(length < 0 ? Text::traits_type::length(text.c_str()) : (size_t)length);
    }

    int Compare(const Unit *other) const {
        return text.compare(other);
    }
    int CompareNoCase(const Unit *other) const {
        return _wcsicmp(CA2W(text.c_str()), CA2W(other));
    }
    template <typename Part> int Find(const Part &part, int start = 0) const {
        return (int)text.find(part, (size_t)start);
    }
    int ReverseFind(Unit unit) const {
        return (int)text.rfind(unit);
    }
    CStringT Mid(int first, int count = INT_MAX) const {
        first = within(first, GetLength());
        return CStringT(text.c_str() + first, within(count, GetLength() - first));
    }
    CStringT Left(int count) const {
        return Mid(0, count);
    }
    CStringT Right(int count) const {
        return Mid(GetLength() - within(count, GetLength()));
    }

    void Append(const CStringT &more) {
        text += more.text;
    }
    CStringT &operator+=(const CStringT &more) {
        return Append(more), *this;
    }
    CStringT &operator+=(Unit unit) {
        return text += unit, *this;
    }
    template <typename... Values> void Format(const Unit *format, const Values &...values) {
        print(format, plain(values)...);
    }
    template <typename... Values> void AppendFormat(const Unit *format, const Values &...values) {
        CStringT more;
        more.Format(format, values...);
        Append(more);
    }
    void FormatV(const Unit *format, va_list values) {
        va_list copy;
        va_copy(copy, values);
        Text result((size_t)within(write(nullptr, 0, format, copy), INT_MAX), 0);
        va_end(copy);
        write(&result[0], result.size() + 1, format, values);
        text.swap(result);
    }

#define QUERN_IOCP_FRIENDS(type, operation, result)                                                \
    friend type operator operation(const CStringT &a, const CStringT &b) {                         \
        return result;                                                                             \
    }                                                                                              \
    friend type operator operation(const CStringT &a, const Unit *b) {                             \
        return a operation CStringT(b);                                                            \
    }                                                                                              \
    friend type operator operation(const Unit *a, const CStringT &b) {                             \
        return CStringT(a) operation b;                                                            \
    }
    QUERN_IOCP_FRIENDS(bool, ==, a.text == b.text)
    QUERN_IOCP_FRIENDS(bool, !=, a.text != b.text)
    QUERN_IOCP_FRIENDS(bool, <, a.text < b.text)
    QUERN_IOCP_FRIENDS(bool, >, a.text > b.text)
    QUERN_IOCP_FRIENDS(bool, <=, a.text <= b.text)
    QUERN_IOCP_FRIENDS(bool, >=, a.text >= b.text)
    QUERN_IOCP_FRIENDS(CStringT, +, CStringT(a) += b)
    friend CStringT operator+(CStringT a, Unit b) {
        return a += b;
    }

  private:
    static int within(int count, int most) {
        return count < 0 ? 0 : count > most ? most : count;
    }
    /* On Windows a CString is one pointer, and so can be passed for `%s`. */
    template <typename Value> static const Value &plain(const Value &value) {
        return value;
    }
    template <typename Other> static const Other *plain(const CStringT<Other> &value) {
        return value;
    }
    static int write(char *to, size_t size, const char *format, va_list values) {
        return quern_iocp_vsnprintf(to, size, format, values);
    }
    static int write(WCHAR *to, size_t size, const WCHAR *format, va_list values) {
        return to ? vswprintf_s(to, size, format, values) : _vscwprintf(format, values);
    }
    void print(const Unit *format, ...) {
        va_list values;
        va_start(values, format);
        FormatV(format, values);
        va_end(values);
    }

    Text text;
};

typedef CStringT<char> CStringA;
typedef CStringT<WCHAR> CStringW;
typedef CStringT<TCHAR> CString, CAtlString;

} // namespace ATL
#endif

#endif
