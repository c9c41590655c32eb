/* The multimedia clock. */
#ifndef QUERN_IOCP_TIMEAPI_H
#define QUERN_IOCP_TIMEAPI_H

#include "windef.h"

typedef UINT MMRESULT;

#define MMSYSERR_NOERROR 0
#define TIMERR_NOERROR 0
#define TIMERR_NOCANDO 97

typedef struct timecaps_tag {
    UINT wPeriodMin, wPeriodMax;
} TIMECAPS, *PTIMECAPS, *LPTIMECAPS;

QUERN_IOCP_API DWORD timeGetTime(void);
QUERN_IOCP_API MMRESULT timeGetDevCaps(LPTIMECAPS limits, UINT size);
QUERN_IOCP_API MMRESULT timeBeginPeriod(UINT period_ms);
QUERN_IOCP_API MMRESULT timeEndPeriod(UINT period_ms);

#endif
