/* One of the parts of windows.h that programs name. */
#include "windows.h"
