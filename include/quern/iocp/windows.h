/* The part of Win32 that completion-port programs use. See doc/porting-iocp.md. */
#ifndef QUERN_IOCP_WINDOWS_H
#define QUERN_IOCP_WINDOWS_H

#include "commapi.h"
#include "corecrt.h"
#include "errhandlingapi.h"
#include "excpt.h"
#include "fileapi.h"
#include "interlockedapi.h"
#include "ioapiset.h"
#include "libloaderapi.h"
#include "namedpipeapi.h"
#include "processenv.h"
#include "processthreadsapi.h"
#include "quern_directories.h"
#include "quern_ini.h"
#include "quern_version.h"
#include "securitybaseapi.h"
#include "synchapi.h"
#include "sysinfoapi.h"
#include "threadpoolapiset.h"
#include "timezoneapi.h"
#include "winbase.h"
#include "wincon.h"
#include "winreg.h"

#ifdef QUERN_PORT
#include "sdkddkver.h"
#include "winuser.h"
#ifndef QUERN_PORT_PROJECT_WIN32
#define QUERN_PORT_PROJECT_WIN32 1
#endif
#endif

#ifndef WIN32_LEAN_AND_MEAN
#include "timeapi.h"
#include "winsock2.h"
#ifdef QUERN_PORT
typedef unsigned char quern_own_byte; /* Renamed, to keep it apart from std::byte. */
#elif defined(__cplusplus)
typedef unsigned char byte;
#endif
#endif

/* Microsoft's compiler accepts `void main`. The first declaration takes whatever type was written.
 * GCC accepts a plain `return` only in a function that really returns void, and gives only the real
 * main its implicit `return 0`, so there the type chooses between two declarations. */
#if defined(__cplusplus) && !defined(QUERN_IOCP_KEEP_MAIN) && !defined(QUERN_PORT)
#ifdef __clang__
#pragma clang diagnostic warning "-Wreturn-type"
#define main(...)                                                                                  \
    quern_iocp_type_of_main();                                                                     \
    int main(__VA_ARGS__)
#else
#define main(...)                                                                                  \
    quern_iocp_type_of_main();                                                                     \
    namespace quern_iocp {                                                                         \
    inline namespace with_status {                                                                 \
    extern "C" int main(__VA_ARGS__);                                                              \
    }                                                                                              \
    inline namespace without_status {                                                              \
    void main(__VA_ARGS__) __asm__(QUERN_IOCP_TEXT(__USER_LABEL_PREFIX__) "main");                 \
    }                                                                                              \
    }                                                                                              \
    decltype(quern_iocp_type_of_main()) quern_iocp::main(__VA_ARGS__)
#endif
#endif

#endif
