/* The keyboard, which is standard input here. At the end of the input, _getch returns EOF. */
#ifndef QUERN_IOCP_CONIO_H
#define QUERN_IOCP_CONIO_H

#include "corecrt.h"

QUERN_IOCP_API int _kbhit(void);
QUERN_IOCP_API int _getch(void);
QUERN_IOCP_API int _getche(void);
QUERN_IOCP_API int _putch(int character);
#define _getwch _getch
#define kbhit _kbhit
#define getch _getch
#define getche _getche
#define putch _putch
#define _cprintf printf

#endif
