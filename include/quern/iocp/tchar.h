/* Generic text: UTF-16 if _UNICODE is defined, and otherwise UTF-8. */
#ifndef QUERN_IOCP_TCHAR_H
#define QUERN_IOCP_TCHAR_H

#include "corecrt.h"
#ifndef QUERN_PORT
#include "windef.h"
#endif

#ifdef _UNICODE
typedef quern_wchar _TCHAR, TCHAR;
#define QUERN_IOCP_T(narrow, wide) wide
#define __T(text) u##text
#else
typedef char _TCHAR;
#ifndef UNICODE
typedef char TCHAR;
#endif
#define QUERN_IOCP_T(narrow, wide) narrow
#define __T(text) text
#endif

#define _T(text) __T(text)
#define _TEXT(text) __T(text)
#define _gettchar getchar
#define _tmain QUERN_IOCP_T(main, wmain)
#define _tprintf QUERN_IOCP_T(printf, wprintf)
#define _tprintf_s QUERN_IOCP_T(printf_s, wprintf_s)
#define _ftprintf QUERN_IOCP_T(fprintf, fwprintf)
#define _ftprintf_s QUERN_IOCP_T(fprintf_s, fwprintf_s)
#define _stprintf QUERN_IOCP_T(sprintf, _swprintf)
#define _stprintf_s QUERN_IOCP_T(sprintf_s, swprintf_s)
#define _sntprintf QUERN_IOCP_T(_snprintf, _snwprintf)
#define _sntprintf_s QUERN_IOCP_T(_snprintf_s, _snwprintf_s)
#define _vtprintf QUERN_IOCP_T(vprintf, vwprintf)
#define _vtprintf_s QUERN_IOCP_T(vprintf_s, vwprintf_s)
#define _vftprintf QUERN_IOCP_T(vfprintf, vfwprintf)
#define _vstprintf QUERN_IOCP_T(vsprintf, _vswprintf)
#define _vstprintf_s QUERN_IOCP_T(vsprintf_s, vswprintf_s)
#define _vsntprintf QUERN_IOCP_T(_vsnprintf, _vsnwprintf)
#define _vsntprintf_s QUERN_IOCP_T(_vsnprintf_s, _vsnwprintf_s)
#define _vsctprintf QUERN_IOCP_T(_vscprintf, _vscwprintf)
#define _stscanf QUERN_IOCP_T(sscanf, swscanf)
#define _stscanf_s QUERN_IOCP_T(sscanf_s, swscanf_s)
#define _tcslen QUERN_IOCP_T(strlen, wcslen)
#define _tcsnlen QUERN_IOCP_T(strnlen, wcsnlen)
#define _tcscpy QUERN_IOCP_T(strcpy, wcscpy)
#define _tcscpy_s QUERN_IOCP_T(strcpy_s, wcscpy_s)
#define _tcsncpy QUERN_IOCP_T(strncpy, wcsncpy)
#define _tcsncpy_s QUERN_IOCP_T(strncpy_s, wcsncpy_s)
#define _tcscat QUERN_IOCP_T(strcat, wcscat)
#define _tcscat_s QUERN_IOCP_T(strcat_s, wcscat_s)
#define _tcsncat QUERN_IOCP_T(strncat, wcsncat)
#define _tcsncat_s QUERN_IOCP_T(strncat_s, wcsncat_s)
#define _tcscmp QUERN_IOCP_T(strcmp, wcscmp)
#define _tcsncmp QUERN_IOCP_T(strncmp, wcsncmp)
#define _tcschr QUERN_IOCP_T(strchr, wcschr)
#define _tcsrchr QUERN_IOCP_T(strrchr, wcsrchr)
#define _tcsstr QUERN_IOCP_T(strstr, wcsstr)
#define _tcspbrk QUERN_IOCP_T(strpbrk, wcspbrk)
#define _tcsspn QUERN_IOCP_T(strspn, wcsspn)
#define _tcscspn QUERN_IOCP_T(strcspn, wcscspn)
#define _tcstok_s QUERN_IOCP_T(strtok_s, wcstok_s)
#define _tcstol QUERN_IOCP_T(strtol, wcstol)
#define _tcstoul QUERN_IOCP_T(strtoul, wcstoul)
#define _tcstod QUERN_IOCP_T(strtod, wcstod)
#define _tcsftime QUERN_IOCP_T(strftime, wcsftime)
#define _tcsicmp QUERN_IOCP_T(_stricmp, _wcsicmp)
#define _tcsnicmp QUERN_IOCP_T(_strnicmp, _wcsnicmp)
#define _tcsdup QUERN_IOCP_T(_strdup, _wcsdup)
#define _tcslwr QUERN_IOCP_T(_strlwr, _wcslwr)
#define _tcsupr QUERN_IOCP_T(_strupr, _wcsupr)
#define _tcstoi64 QUERN_IOCP_T(_strtoi64, _wcstoi64)
#define _tcstoui64 QUERN_IOCP_T(_strtoui64, _wcstoui64)
#define _ttoi QUERN_IOCP_T(atoi, _wtoi)
#define _tstoi QUERN_IOCP_T(atoi, _wtoi)
#define _ttol QUERN_IOCP_T(atol, _wtol)
#define _tstol QUERN_IOCP_T(atol, _wtol)
#define _ttoi64 QUERN_IOCP_T(_atoi64, _wtoi64)
#define _ttof QUERN_IOCP_T(atof, _wtof)
#define _tstof QUERN_IOCP_T(atof, _wtof)
#define _itot_s QUERN_IOCP_T(_itoa_s, _itow_s)
#define _totlower QUERN_IOCP_T(tolower, towlower)
#define _totupper QUERN_IOCP_T(toupper, towupper)
#define _istdigit QUERN_IOCP_T(isdigit, iswdigit)
#define _istspace QUERN_IOCP_T(isspace, iswspace)
#define _istalpha QUERN_IOCP_T(isalpha, iswalpha)
#define _istalnum QUERN_IOCP_T(isalnum, iswalnum)
#define _taccess QUERN_IOCP_T(_access, _waccess)
#define _tmkdir QUERN_IOCP_T(_mkdir, _wmkdir)
#define _tremove QUERN_IOCP_T(_unlink, _wremove)
#define _tcsclen _tcslen
#define _tfopen QUERN_IOCP_T(quern_iocp_fopen, _wfopen)
#define _tfopen_s QUERN_IOCP_T(fopen_s, _wfopen_s)
#define _fgetts QUERN_IOCP_T(fgets, fgetws)
#define _fputts QUERN_IOCP_T(fputs, fputws)
#define _putts QUERN_IOCP_T(puts, _putws)
#define _tsetlocale QUERN_IOCP_T(setlocale, _wsetlocale)

#endif
