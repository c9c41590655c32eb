/* Of the multimedia calls, the layer has only the clock. */
#include "timeapi.h"
