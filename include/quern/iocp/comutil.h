/* _bstr_t, as programs use it: to convert between narrow and wide text. */
#ifndef QUERN_IOCP_COMUTIL_H
#define QUERN_IOCP_COMUTIL_H

#include "atlconv.h"

#ifdef __cplusplus
struct _bstr_t : ATL::CW2A, ATL::CA2W {
    template <typename Unit> _bstr_t(const Unit *text) : ATL::CW2A(text), ATL::CA2W(text) {
    }
};
#endif

#endif
