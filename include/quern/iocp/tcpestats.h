/* The types of a connection's extended statistics. The calls that give them fail here. */
#ifndef QUERN_IOCP_TCPESTATS_H
#define QUERN_IOCP_TCPESTATS_H

#include "windef.h"

typedef enum {
    TcpConnectionEstatsSynOpts,
    TcpConnectionEstatsData,
    TcpConnectionEstatsSndCong,
    TcpConnectionEstatsPath,
    TcpConnectionEstatsSendBuff,
    TcpConnectionEstatsRec,
    TcpConnectionEstatsObsRec,
    TcpConnectionEstatsBandwidth,
    TcpConnectionEstatsFineRtt,
    TcpConnectionEstatsMaximum
} TCP_ESTATS_TYPE;

typedef enum {
    TcpBoolOptUnchanged = -1,
    TcpBoolOptDisabled,
    TcpBoolOptEnabled
} TCP_BOOLEAN_OPTIONAL;

typedef struct {
    BOOLEAN EnableCollection;
} TCP_ESTATS_DATA_RW_v0, TCP_ESTATS_SND_CONG_RW_v0, TCP_ESTATS_PATH_RW_v0,
    TCP_ESTATS_SEND_BUFF_RW_v0, TCP_ESTATS_REC_RW_v0, TCP_ESTATS_OBS_REC_RW_v0,
    TCP_ESTATS_FINE_RTT_RW_v0;

typedef struct {
    BOOLEAN ActiveOpen;
    ULONG MssRcvd, MssSent;
} TCP_ESTATS_SYN_OPTS_ROS_v0;

typedef struct {
    ULONG64 DataBytesOut, DataSegsOut, DataBytesIn, DataSegsIn, SegsOut, SegsIn;
    ULONG SoftErrors, SoftErrorReason, SndUna, SndNxt, SndMax;
    ULONG64 ThruBytesAcked;
    ULONG RcvNxt;
    ULONG64 ThruBytesReceived;
} TCP_ESTATS_DATA_ROD_v0;

typedef struct {
    ULONG LimCwnd;
} TCP_ESTATS_SND_CONG_ROS_v0;

typedef struct {
    ULONG SndLimTransRwin, SndLimTimeRwin;
    SIZE_T SndLimBytesRwin;
    ULONG SndLimTransCwnd, SndLimTimeCwnd;
    SIZE_T SndLimBytesCwnd;
    ULONG SndLimTransSnd, SndLimTimeSnd;
    SIZE_T SndLimBytesSnd;
    ULONG SlowStart, CongAvoid, OtherReductions, CurCwnd, MaxSsCwnd, MaxCaCwnd, CurSsthresh,
        MaxSsthresh, MinSsthresh;
} TCP_ESTATS_SND_CONG_ROD_v0;

typedef struct {
    ULONG FastRetran, Timeouts, SubsequentTimeouts, CurTimeoutCount, AbruptTimeouts, PktsRetrans,
        BytesRetrans, DupAcksIn, SacksRcvd, SackBlocksRcvd, CongSignals, PreCongSumCwnd,
        PreCongSumRtt, PostCongSumRtt, PostCongCountRtt, EcnSignals, EceRcvd, SendStall, QuenchRcvd,
        RetranThresh, SndDupAckEpisodes, SumBytesReordered, NonRecovDa, NonRecovDaEpisodes,
        AckAfterFr, DsackDups, SampleRtt, SmoothedRtt, RttVar, MaxRtt, MinRtt, SumRtt, CountRtt,
        CurRto, MaxRto, MinRto, CurMss, MaxMss, MinMss, SpuriousRtoDetections;
} TCP_ESTATS_PATH_ROD_v0;

typedef struct {
    SIZE_T CurRetxQueue, MaxRetxQueue, CurAppWQueue, MaxAppWQueue;
} TCP_ESTATS_SEND_BUFF_ROD_v0;

typedef struct {
    ULONG CurRwinSent, MaxRwinSent, MinRwinSent, LimRwin, DupAckEpisodes, DupAcksOut, CeRcvd,
        EcnSent, EcnNoncesRcvd, CurReasmQueue, MaxReasmQueue;
    SIZE_T CurAppRQueue, MaxAppRQueue;
    UCHAR WinScaleSent;
} TCP_ESTATS_REC_ROD_v0;

typedef struct {
    ULONG CurRwinRcvd, MaxRwinRcvd, MinRwinRcvd;
    UCHAR WinScaleRcvd;
} TCP_ESTATS_OBS_REC_ROD_v0;

typedef struct {
    ULONG64 OutboundBandwidth, InboundBandwidth, OutboundInstability, InboundInstability;
    BOOLEAN OutboundBandwidthPeaked, InboundBandwidthPeaked;
} TCP_ESTATS_BANDWIDTH_ROD_v0;

typedef struct {
    ULONG RttVar, MaxRtt, MinRtt, SumRtt;
} TCP_ESTATS_FINE_RTT_ROD_v0;

typedef struct {
    TCP_BOOLEAN_OPTIONAL EnableCollectionOutbound, EnableCollectionInbound;
} TCP_ESTATS_BANDWIDTH_RW_v0;

#endif
