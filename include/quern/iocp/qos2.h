/* The types of qWAVE. Its library cannot be loaded, as on a Windows Server without it. */
#ifndef QUERN_IOCP_QOS2_H
#define QUERN_IOCP_QOS2_H

#include "windef.h"

typedef struct _QOS_VERSION {
    USHORT MajorVersion, MinorVersion;
} QOS_VERSION, *PQOS_VERSION;
typedef ULONG QOS_FLOWID, *PQOS_FLOWID;
typedef enum {
    QOSTrafficTypeBestEffort,
    QOSTrafficTypeBackground,
    QOSTrafficTypeExcellentEffort,
    QOSTrafficTypeAudioVideo,
    QOSTrafficTypeVoice,
    QOSTrafficTypeControl
} QOS_TRAFFIC_TYPE;
#define QOS_NON_ADAPTIVE_FLOW 0x2

#endif
