/* The little of the desktop that console programs use. There is none, so no key is ever down. */
#ifndef QUERN_IOCP_WINUSER_H
#define QUERN_IOCP_WINUSER_H

#include "windef.h"

typedef struct tagPOINT {
    LONG x, y;
} POINT, *PPOINT, *LPPOINT;

typedef struct tagRECT {
    LONG left, top, right, bottom;
} RECT, *PRECT, *LPRECT;

#define VK_BACK 0x08
#define VK_TAB 0x09
#define VK_RETURN 0x0D
#define VK_SHIFT 0x10
#define VK_CONTROL 0x11
#define VK_ESCAPE 0x1B
#define VK_SPACE 0x20
#define VK_END 0x23
#define VK_HOME 0x24
#define VK_LEFT 0x25
#define VK_UP 0x26
#define VK_RIGHT 0x27
#define VK_DOWN 0x28
#define VK_F1 0x70
#define VK_F2 0x71
#define VK_F3 0x72
#define VK_F4 0x73
#define VK_F5 0x74

QUERN_IOCP_API SHORT GetAsyncKeyState(int key);
QUERN_IOCP_API HWND GetConsoleWindow(void);
#define GetKeyState GetAsyncKeyState
#define GetForegroundWindow GetConsoleWindow

#endif
