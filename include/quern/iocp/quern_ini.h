/* INI files. */
#ifndef QUERN_IOCP_INI_H
#define QUERN_IOCP_INI_H

#include "winerror.h"

QUERN_IOCP_API DWORD GetPrivateProfileStringA(LPCSTR section, LPCSTR key, LPCSTR fallback,
                                              LPSTR value, DWORD size, LPCSTR path);
QUERN_IOCP_API DWORD GetPrivateProfileStringW(LPCWSTR section, LPCWSTR key, LPCWSTR fallback,
                                              LPWSTR value, DWORD size, LPCWSTR path);
QUERN_IOCP_API UINT GetPrivateProfileIntA(LPCSTR section, LPCSTR key, INT fallback, LPCSTR path);
QUERN_IOCP_API UINT GetPrivateProfileIntW(LPCWSTR section, LPCWSTR key, INT fallback, LPCWSTR path);
QUERN_IOCP_API DWORD GetPrivateProfileSectionA(LPCSTR section, LPSTR entries, DWORD size,
                                               LPCSTR path);
QUERN_IOCP_API DWORD GetPrivateProfileSectionW(LPCWSTR section, LPWSTR entries, DWORD size,
                                               LPCWSTR path);
QUERN_IOCP_API DWORD GetPrivateProfileSectionNamesA(LPSTR names, DWORD size, LPCSTR path);
QUERN_IOCP_API DWORD GetPrivateProfileSectionNamesW(LPWSTR names, DWORD size, LPCWSTR path);
QUERN_IOCP_API BOOL WritePrivateProfileStringA(LPCSTR section, LPCSTR key, LPCSTR value,
                                               LPCSTR path);
QUERN_IOCP_API BOOL WritePrivateProfileStringW(LPCWSTR section, LPCWSTR key, LPCWSTR value,
                                               LPCWSTR path);
#define GetPrivateProfileString QUERN_IOCP_AW(GetPrivateProfileString)
#define GetPrivateProfileInt QUERN_IOCP_AW(GetPrivateProfileInt)
#define GetPrivateProfileSection QUERN_IOCP_AW(GetPrivateProfileSection)
#define GetPrivateProfileSectionNames QUERN_IOCP_AW(GetPrivateProfileSectionNames)
#define WritePrivateProfileString QUERN_IOCP_AW(WritePrivateProfileString)

#endif
