/* The text of paths. Either slash divides one, and a result has at most MAX_PATH units. */
#ifndef QUERN_IOCP_SHLWAPI_H
#define QUERN_IOCP_SHLWAPI_H

#include "windows.h"

QUERN_IOCP_API BOOL PathFileExistsA(LPCSTR path);
QUERN_IOCP_API BOOL PathFileExistsW(LPCWSTR path);
QUERN_IOCP_API BOOL PathIsDirectoryA(LPCSTR path);
QUERN_IOCP_API BOOL PathIsDirectoryW(LPCWSTR path);
QUERN_IOCP_API BOOL PathIsRelativeA(LPCSTR path);
QUERN_IOCP_API BOOL PathIsRelativeW(LPCWSTR path);
QUERN_IOCP_API BOOL PathMatchSpecA(LPCSTR name, LPCSTR patterns);
QUERN_IOCP_API BOOL PathMatchSpecW(LPCWSTR name, LPCWSTR patterns);
QUERN_IOCP_API LPSTR PathFindFileNameA(LPCSTR path);
QUERN_IOCP_API LPWSTR PathFindFileNameW(LPCWSTR path);
QUERN_IOCP_API LPSTR PathFindExtensionA(LPCSTR path);
QUERN_IOCP_API LPWSTR PathFindExtensionW(LPCWSTR path);
QUERN_IOCP_API BOOL PathRemoveFileSpecA(LPSTR path);
QUERN_IOCP_API BOOL PathRemoveFileSpecW(LPWSTR path);
QUERN_IOCP_API void PathRemoveExtensionA(LPSTR path);
QUERN_IOCP_API void PathRemoveExtensionW(LPWSTR path);
QUERN_IOCP_API void PathStripPathA(LPSTR path);
QUERN_IOCP_API void PathStripPathW(LPWSTR path);
QUERN_IOCP_API LPSTR PathAddBackslashA(LPSTR path);
QUERN_IOCP_API LPWSTR PathAddBackslashW(LPWSTR path);
QUERN_IOCP_API BOOL PathAppendA(LPSTR path, LPCSTR more);
QUERN_IOCP_API BOOL PathAppendW(LPWSTR path, LPCWSTR more);
QUERN_IOCP_API LPSTR PathCombineA(LPSTR path, LPCSTR folder, LPCSTR name);
QUERN_IOCP_API LPWSTR PathCombineW(LPWSTR path, LPCWSTR folder, LPCWSTR name);
QUERN_IOCP_API LPSTR StrStrIA(LPCSTR text, LPCSTR part);
QUERN_IOCP_API LPWSTR StrStrIW(LPCWSTR text, LPCWSTR part);
#define PathFileExists QUERN_IOCP_AW(PathFileExists)
#define PathIsDirectory QUERN_IOCP_AW(PathIsDirectory)
#define PathIsRelative QUERN_IOCP_AW(PathIsRelative)
#define PathMatchSpec QUERN_IOCP_AW(PathMatchSpec)
#define PathFindFileName QUERN_IOCP_AW(PathFindFileName)
#define PathFindExtension QUERN_IOCP_AW(PathFindExtension)
#define PathRemoveFileSpec QUERN_IOCP_AW(PathRemoveFileSpec)
#define PathRemoveExtension QUERN_IOCP_AW(PathRemoveExtension)
#define PathStripPath QUERN_IOCP_AW(PathStripPath)
#define PathAddBackslash QUERN_IOCP_AW(PathAddBackslash)
#define PathAppend QUERN_IOCP_AW(PathAppend)
#define PathCombine QUERN_IOCP_AW(PathCombine)
#define StrStrI QUERN_IOCP_AW(StrStrI)

#define StrCmpA lstrcmpA
#define StrCmpW lstrcmpW
#define StrCmp QUERN_IOCP_AW(StrCmp)
#define StrCmpIA lstrcmpiA
#define StrCmpIW lstrcmpiW
#define StrCmpI QUERN_IOCP_AW(StrCmpI)
#define StrCmpNIA strncasecmp
#define StrCmpNIW _wcsnicmp
#define StrCmpNI QUERN_IOCP_AW(StrCmpNI)
#define StrToIntA atoi
#define StrToIntW _wtoi
#define StrToInt QUERN_IOCP_AW(StrToInt)

#endif
