/* Of ATL, only text, time and tracing are provided. */
#include "atltrace.h"
