/* The types of a fixed width, and those of the width of a pointer. */
#include "windef.h"
