/* The C runtime's way to start threads. */
#ifndef QUERN_IOCP_PROCESS_H
#define QUERN_IOCP_PROCESS_H

#include "processthreadsapi.h"

QUERN_IOCP_API uintptr_t _beginthreadex(void *security, unsigned stack_size,
                                        unsigned (*start)(void *), void *argument, unsigned flags,
                                        unsigned *id);
QUERN_IOCP_API uintptr_t _beginthread(void (*start)(void *), unsigned stack_size, void *argument);
#define _endthreadex(code) ExitThread(code)
#define _endthread() ExitThread(0)
#define _getpid() ((int)GetCurrentProcessId())

#endif
