/* See dbghelp.h. */
#include "dbghelp.h"
