/* See pdh.h. */
#include "pdh.h"
