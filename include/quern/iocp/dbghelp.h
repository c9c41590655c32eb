/* Crash dumps and symbols. There are no minidumps or PDB files here, so each call fails. */
#ifndef QUERN_IOCP_DBGHELP_H
#define QUERN_IOCP_DBGHELP_H

#include "errhandlingapi.h"

typedef enum _MINIDUMP_TYPE {
    MiniDumpNormal = 0x0,
    MiniDumpWithDataSegs = 0x1,
    MiniDumpWithFullMemory = 0x2,
    MiniDumpWithHandleData = 0x4,
    MiniDumpFilterMemory = 0x8,
    MiniDumpScanMemory = 0x10,
    MiniDumpWithUnloadedModules = 0x20,
    MiniDumpWithIndirectlyReferencedMemory = 0x40,
    MiniDumpFilterModulePaths = 0x80,
    MiniDumpWithProcessThreadData = 0x100,
    MiniDumpWithPrivateReadWriteMemory = 0x200,
    MiniDumpWithoutOptionalData = 0x400,
    MiniDumpWithFullMemoryInfo = 0x800,
    MiniDumpWithThreadInfo = 0x1000,
    MiniDumpWithCodeSegs = 0x2000,
    MiniDumpWithoutAuxiliaryState = 0x4000,
    MiniDumpWithFullAuxiliaryState = 0x8000,
    MiniDumpWithPrivateWriteCopyMemory = 0x10000,
    MiniDumpIgnoreInaccessibleMemory = 0x20000,
    MiniDumpWithTokenInformation = 0x40000,
} MINIDUMP_TYPE;

typedef struct _MINIDUMP_EXCEPTION_INFORMATION {
    DWORD ThreadId;
    PEXCEPTION_POINTERS ExceptionPointers;
    BOOL ClientPointers;
} MINIDUMP_EXCEPTION_INFORMATION, *PMINIDUMP_EXCEPTION_INFORMATION;

typedef struct _MINIDUMP_USER_STREAM_INFORMATION *PMINIDUMP_USER_STREAM_INFORMATION;
typedef struct _MINIDUMP_CALLBACK_INFORMATION *PMINIDUMP_CALLBACK_INFORMATION;

#define MAX_SYM_NAME 2000

typedef struct _SYMBOL_INFO {
    ULONG SizeOfStruct, TypeIndex;
    ULONG64 Reserved[2];
    ULONG Index, Size;
    ULONG64 ModBase;
    ULONG Flags;
    ULONG64 Value, Address;
    ULONG Register, Scope, Tag, NameLen, MaxNameLen;
    CHAR Name[1];
} SYMBOL_INFO, *PSYMBOL_INFO;

typedef struct _IMAGEHLP_LINE64 {
    DWORD SizeOfStruct;
    PVOID Key;
    DWORD LineNumber;
    PCHAR FileName;
    DWORD64 Address;
} IMAGEHLP_LINE64, *PIMAGEHLP_LINE64;

#define SYMOPT_UNDNAME 0x2
#define SYMOPT_DEFERRED_LOADS 0x4
#define SYMOPT_LOAD_LINES 0x10

QUERN_IOCP_API DWORD SymGetOptions(void);
QUERN_IOCP_API DWORD SymSetOptions(DWORD options);
QUERN_IOCP_API BOOL SymGetLineFromAddr64(HANDLE process, DWORD64 address, PDWORD displacement,
                                         PIMAGEHLP_LINE64 line);
QUERN_IOCP_API BOOL MiniDumpWriteDump(HANDLE process, DWORD process_id, HANDLE file,
                                      MINIDUMP_TYPE type, PMINIDUMP_EXCEPTION_INFORMATION exception,
                                      PMINIDUMP_USER_STREAM_INFORMATION streams,
                                      PMINIDUMP_CALLBACK_INFORMATION callback);
QUERN_IOCP_API BOOL SymInitialize(HANDLE process, PCSTR search_path, BOOL load_modules);
QUERN_IOCP_API BOOL SymFromAddr(HANDLE process, DWORD64 address, DWORD64 *displacement,
                                PSYMBOL_INFO symbol);
QUERN_IOCP_API BOOL SymCleanup(HANDLE process);

#endif
