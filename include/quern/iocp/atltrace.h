/* ATL's messages for the debugger, which go to OutputDebugString. */
#ifndef QUERN_IOCP_ATLTRACE_H
#define QUERN_IOCP_ATLTRACE_H

#include "atlstr.h"

#ifdef __cplusplus
namespace ATL {
template <typename Unit, typename... Values>
void AtlTrace(const Unit *format, const Values &...values) {
    CStringT<Unit> text;
    text.Format(format, values...);
    OutputDebugStringA(CW2A(text.GetString()));
}
} // namespace ATL

#ifdef _DEBUG
#define ATLTRACE ATL::AtlTrace
#else
#define ATLTRACE(...) ((void)0)
#endif
#endif

#endif
