/* What services/watch_libuv.c must know about Unix. */
#include "services/watch_source.h"

const char watch_path_separators[] = "/";
/* Event ports and kqueue merge a file's events and never drop one, but they may not name it. */
const bool watch_overflow_has_no_name = false;
