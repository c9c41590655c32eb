/* What quern-port puts before each source file: the headers that Microsoft's include by the way,
 * and the names that its translation uses. */
#ifndef QUERN_IOCP_PORT_H
#define QUERN_IOCP_PORT_H

#include <float.h>
#include <locale.h>
#include <math.h>

#include "corecrt.h"

/* The standard calls whose types or behaviour differ on Windows. */
QUERN_IOCP_API int quern_iocp_strtol(const char *text, char **end, int base);
QUERN_IOCP_API unsigned quern_iocp_strtoul(const char *text, char **end, int base);
QUERN_IOCP_API int quern_iocp_atol(const char *text);
QUERN_IOCP_API int quern_iocp_scanf(const char *format, ...);
QUERN_IOCP_API int quern_iocp_fscanf(FILE *file, const char *format, ...);
QUERN_IOCP_API int quern_iocp_sscanf(const char *text, const char *format, ...);
QUERN_IOCP_API int quern_iocp_rand(void);
QUERN_IOCP_API void quern_iocp_srand(unsigned seed);
QUERN_IOCP_API clock_t quern_iocp_clock(void);
QUERN_IOCP_API int quern_iocp_system(const char *command);
QUERN_IOCP_API FILE *quern_iocp_freopen(const char *path, const char *mode, FILE *file);
QUERN_IOCP_API char *quern_iocp_setlocale(int category, const char *name);
#define QUERN_PORT_RAND_MAX 0x7FFF
#define QUERN_PORT_CLOCKS_PER_SEC ((clock_t)1000)

/* Calls `open` with the system's path for a Windows one, or returns 0 with errno set. */
QUERN_IOCP_API int quern_iocp_open_path(const char *path, int reads_text,
                                        void (*open)(const char *native, void *context),
                                        void *context);

QUERN_IOCP_API __attribute__((noreturn)) void quern_iocp_pure_call(void);
QUERN_IOCP_API void quern_iocp_use_utf16_formats(void);
QUERN_IOCP_API int quern_iocp_run_narrow(void (*start)(void), int count, char **arguments);

/* These stand for literals that are made from __FUNCTION__. Their results last for ever. */
QUERN_IOCP_API const char *quern_iocp_join(const char *first, const char *second,
                                           const char *third);
QUERN_IOCP_API const quern_wchar *quern_iocp_wide_literal(const char *text);

/* GetQueuedCompletionStatus, for a key variable of `key_size` bytes. */
struct _OVERLAPPED;
QUERN_IOCP_API int quern_iocp_dequeue(void *port, unsigned *bytes, void *key, size_t key_size,
                                      struct _OVERLAPPED **overlapped, unsigned timeout_ms);

#ifdef QUERN_PORT
__attribute__((constructor(101))) static void quern_port_start(void) {
    quern_iocp_use_utf16_formats();
}

/* The program may choose FD_SETSIZE before it includes winsock2.h. */
#undef FD_SETSIZE
#undef FD_SET

#define quern_void_main(...) QUERN_IOCP_ENTRY(quern_iocp_main, quern_iocp_run_narrow, __VA_ARGS__)
#define quern_void_tmain(...) QUERN_IOCP_T(quern_void_main, wmain)(__VA_ARGS__)
#define QUERN_PORT_DLL_MAIN(...)                                                                   \
    quern_iocp_type_of_main(void);                                                                 \
    static BOOL quern_dll_main(__VA_ARGS__);                                                       \
    static void quern_dll_detach(void) {                                                           \
        quern_dll_main(NULL, 0, NULL);                                                             \
    }                                                                                              \
    __attribute__((constructor)) static void quern_dll_attach(void) {                              \
        if (!quern_dll_main(NULL, 1, NULL) || atexit(quern_dll_detach) != 0)                       \
            abort();                                                                               \
    }                                                                                              \
    static BOOL quern_dll_main(__VA_ARGS__)

#define QUERN_PORT_DEQUEUE(port, bytes, key, ...)                                                  \
    quern_iocp_dequeue(port, bytes, (void *)(key), sizeof *(key), __VA_ARGS__)
#define QUERN_PORT_REFUSE(why) _Pragma(QUERN_IOCP_TEXT(GCC error why))
#define QUERN_PORT_WIDE(text) QUERN_IOCP_JOIN(u, text)
#define u__FUNCTION__ quern_iocp_wide_literal(__FUNCTION__)
#if defined(__LP64__) && !defined(__APPLE__)
#define QUERN_PORT_64(number) number##L
#else
#define QUERN_PORT_64(number) number##LL
#endif
#ifdef __cplusplus
#define QUERN_PORT_MSVC_LANG __cplusplus
#define QUERN_PORT_CPPUNWIND 1
#define QUERN_PORT_CPPRTTI 1
#define QUERN_PORT_INLINE inline
template <typename Unit, size_t Size>
constexpr auto QUERN_PORT_WRITABLE(const Unit (&text)[Size]) -> Unit (&)[Size] {
    return const_cast<Unit(&)[Size]>(text);
}
#define QUERN_PORT_AUTO auto
#define QUERN_PORT_TRY try
#define QUERN_PORT_UNWIND(...)                                                                     \
    catch (...) {                                                                                  \
        __VA_ARGS__ throw;                                                                         \
    }
#else
#define QUERN_PORT_INLINE __attribute__((weak))
#define QUERN_PORT_AUTO __auto_type
#define QUERN_PORT_WRITABLE(text) text
#define QUERN_PORT_TRY
#define QUERN_PORT_UNWIND(...)
#endif
typedef int quern_socklen_t;

/* A program's tests of the platform are renamed to these, so that the system's headers still see
 * the real one. */
#define QUERN_PORT_WIN32 1
#define QUERN_PORT_MSC_VER 1930
#define QUERN_PORT_MSC_FULL_VER 193030705
#define QUERN_PORT_MSC_EXTENSIONS 1
#if __SIZEOF_POINTER__ == 8
#define QUERN_PORT_WIN64 1
#endif
#if defined(__x86_64__)
#define QUERN_PORT_M_X64 100
#define QUERN_PORT_M_AMD64 100
#elif defined(__i386__)
#define QUERN_PORT_M_IX86 600
#elif defined(__aarch64__)
#define QUERN_PORT_M_ARM64 1
#endif

/* Microsoft's keywords, and the names that its library gives without an underscore. */
#define __pragma(words) _Pragma(#words)
#define __noop(...) ((void)0)
#define __assume(condition) ((void)0)
#define __FUNCSIG__ __PRETTY_FUNCTION__
#define _inline __inline
#define __unaligned
#define __w64
#define __ptr64
#define __thiscall
#define __vectorcall
#define _fastcall
#define __min(a, b) ((a) < (b) ? (a) : (b))
#define __max(a, b) ((a) > (b) ? (a) : (b))
#define _exit _Exit
#define _SH_DENYNO 0x40 /* No other way of sharing can be kept. */
#define _fsopen(path, mode, sharing) quern_iocp_fopen(path, mode)
#define _wfsopen(path, mode, sharing) _wfopen(path, mode)
#define itoa _itoa
#define ltoa _ltoa
#define ultoa _ultoa
#define strlwr _strlwr
#define strupr _strupr
#define strcmpi strcasecmp
typedef time_t __time64_t;

#ifdef __cplusplus
#include <exception>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

typedef std::nullptr_t nullptr_t;
namespace stdext = std;

extern "C" __attribute__((weak)) void __cxa_pure_virtual() {
    quern_iocp_pure_call();
}

namespace std {
using ::quern_iocp_atol;
using ::quern_iocp_clock;
using ::quern_iocp_fopen;
using ::quern_iocp_freopen;
using ::quern_iocp_fscanf;
using ::quern_iocp_mbstowcs;
using ::quern_iocp_rand;
using ::quern_iocp_scanf;
using ::quern_iocp_setlocale;
using ::quern_iocp_srand;
using ::quern_iocp_sscanf;
using ::quern_iocp_strtol;
using ::quern_iocp_strtoul;
using ::quern_iocp_system;
using ::quern_iocp_wcstombs;

template <typename Number> u16string quern_to_wstring(Number number) {
    string narrow = to_string(number);
    return u16string(narrow.begin(), narrow.end());
}

inline int stoi(const u16string &text, size_t *used = nullptr, int base = 10) {
    return stoi(wstring(text.begin(), text.end()), used, base);
}

inline unsigned quern_stoul(const string &text, size_t *used = nullptr, int base = 10) {
    long long number = stoll(text, used, base);
    if (number < -(long long)UINT_MAX || number > UINT_MAX)
        throw out_of_range("stoul");
    return (unsigned)number;
}

/* Microsoft's std::exception can be given a message. */
class quern_exception : public exception {
  public:
    quern_exception(const char *text = nullptr, int = 0)
        : message(text ? text : "Unknown exception") {
    }
    quern_exception(const exception &other) : message(other.what()) {
    }
    const char *what() const noexcept override {
        return message.c_str();
    }

  private:
    string message;
};
} // namespace std
#endif
#endif

#endif
