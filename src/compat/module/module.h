#ifndef COMPAT_MODULE_H
#define COMPAT_MODULE_H

#include "compat/status.h"

/* Whether `module` is one of the system's libraries, and so not the program's own handle. */
bool compat_module_is_library(HMODULE module);

#endif
