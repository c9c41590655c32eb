/* The basic types. */
#include "windef.h"
