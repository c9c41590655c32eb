/* Its declarations are in iphlpapi.h. */
#include "iphlpapi.h"
