/* The console, which is a terminal. As on Windows, a call on a redirected handle fails. */
#ifndef QUERN_IOCP_WINCON_H
#define QUERN_IOCP_WINCON_H

#include "fileapi.h"

#define FOREGROUND_BLUE 0x1
#define FOREGROUND_GREEN 0x2
#define FOREGROUND_RED 0x4
#define FOREGROUND_INTENSITY 0x8
#define BACKGROUND_BLUE 0x10
#define BACKGROUND_GREEN 0x20
#define BACKGROUND_RED 0x40
#define BACKGROUND_INTENSITY 0x80

#define ENABLE_PROCESSED_INPUT 0x1
#define ENABLE_LINE_INPUT 0x2
#define ENABLE_ECHO_INPUT 0x4
#define ENABLE_WINDOW_INPUT 0x8
#define ENABLE_MOUSE_INPUT 0x10
#define ENABLE_INSERT_MODE 0x20
#define ENABLE_QUICK_EDIT_MODE 0x40
#define ENABLE_EXTENDED_FLAGS 0x80
#define ENABLE_PROCESSED_OUTPUT 0x1
#define ENABLE_WRAP_AT_EOL_OUTPUT 0x2
#define ENABLE_VIRTUAL_TERMINAL_PROCESSING 0x4

typedef struct _COORD {
    SHORT X, Y;
} COORD, *PCOORD;

typedef struct _SMALL_RECT {
    SHORT Left, Top, Right, Bottom;
} SMALL_RECT, *PSMALL_RECT;

/* It lacks the cursor's position, so a program that reads that does not build. */
typedef struct _CONSOLE_SCREEN_BUFFER_INFO {
    COORD dwSize;
    WORD wAttributes;
    SMALL_RECT srWindow;
    COORD dwMaximumWindowSize;
} CONSOLE_SCREEN_BUFFER_INFO, *PCONSOLE_SCREEN_BUFFER_INFO;

typedef struct _CONSOLE_CURSOR_INFO {
    DWORD dwSize;
    BOOL bVisible;
} CONSOLE_CURSOR_INFO, *PCONSOLE_CURSOR_INFO;

QUERN_IOCP_API BOOL SetConsoleTextAttribute(HANDLE console, WORD attributes);
QUERN_IOCP_API BOOL GetConsoleScreenBufferInfo(HANDLE console, PCONSOLE_SCREEN_BUFFER_INFO info);
QUERN_IOCP_API BOOL SetConsoleCursorPosition(HANDLE console, COORD position);
QUERN_IOCP_API BOOL SetConsoleCursorInfo(HANDLE console, const CONSOLE_CURSOR_INFO *info);
QUERN_IOCP_API BOOL GetConsoleMode(HANDLE console, quern_iocp_dword_pointer mode);
QUERN_IOCP_API BOOL SetConsoleMode(HANDLE console, DWORD mode);
QUERN_IOCP_API UINT GetConsoleOutputCP(void);
QUERN_IOCP_API BOOL SetConsoleOutputCP(UINT page);
QUERN_IOCP_API BOOL SetConsoleTitleA(LPCSTR title);
QUERN_IOCP_API BOOL SetConsoleTitleW(LPCWSTR title);
#define SetConsoleTitle QUERN_IOCP_AW(SetConsoleTitle)
#define GetConsoleCP GetConsoleOutputCP
#define SetConsoleCP SetConsoleOutputCP

#if !defined(__cplusplus) && !defined(QUERN_IOCP_BUILDING)
#define GetConsoleMode(console, mode) GetConsoleMode(console, QUERN_IOCP_DWORD(mode))
#endif

#endif
