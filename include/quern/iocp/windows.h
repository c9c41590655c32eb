/* The part of Win32 that completion-port programs use. See doc/porting-iocp.md. */
#ifndef QUERN_IOCP_WINDOWS_H
#define QUERN_IOCP_WINDOWS_H

#include "corecrt.h"
#include "excpt.h"
#include "fileapi.h"
#include "ioapiset.h"
#include "processthreadsapi.h"
#include "synchapi.h"
#include "winbase.h"

#ifndef WIN32_LEAN_AND_MEAN
#include "winsock2.h"
#endif

/* Microsoft's compiler accepts `void main`. This gives whatever type was written to another name.
 */
#if defined(__cplusplus) && !defined(QUERN_IOCP_KEEP_MAIN)
#ifdef __clang__
#pragma clang diagnostic warning "-Wreturn-type"
#endif
#define main(...)                                                                                  \
    quern_iocp_type_of_main();                                                                     \
    int main(__VA_ARGS__)
#endif

#endif
