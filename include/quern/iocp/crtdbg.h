/* The debugging C runtime, as in a release build: its heap checks do nothing and report nothing. */
#ifndef QUERN_IOCP_CRTDBG_H
#define QUERN_IOCP_CRTDBG_H

#include <assert.h>

#include "corecrt.h"

#ifdef _DEBUG
#define _ASSERT assert
#else
#define _ASSERT(condition) ((void)0)
#endif
#define _ASSERTE _ASSERT
#define _ASSERT_EXPR(condition, message) _ASSERT(condition)

#define _CRT_WARN 0
#define _CRT_ERROR 1
#define _CRT_ASSERT 2
#define _NORMAL_BLOCK 1
#define _CLIENT_BLOCK 4
#define _CrtSetDbgFlag(flags) ((int)0)
#define _CRTDBG_ALLOC_MEM_DF 0x01
#define _CRTDBG_CHECK_ALWAYS_DF 0x04
#define _CRTDBG_LEAK_CHECK_DF 0x20
#define _CRTDBG_REPORT_FLAG (-1)
#define _CrtSetBreakAlloc(number) ((int)0)
#define _CrtDumpMemoryLeaks() ((int)0)
#define _CrtCheckMemory() ((int)1)
#define _CrtSetReportMode(type, mode) ((int)0)
#define _CrtSetReportFile(type, file) ((void *)0)
#define _CrtSetReportHook(hook) ((void *)0)
#define _CrtDbgBreak() ((void)0)
#define _malloc_dbg(size, ...) malloc(size)
#define _free_dbg(memory, type) free(memory)

#ifdef __cplusplus
#include <new>
extern "C++" {
inline void *operator new(size_t size, int, const char *, int) {
    return operator new(size);
}
inline void *operator new[](size_t size, int, const char *, int) {
    return operator new[](size);
}
}
#endif

#endif
