/* What services/watch_libuv.c must know about Windows. */
#include "services/watch_source.h"

const char watch_path_separators[] = "/\\";
/* When its buffer overflows, ReadDirectoryChangesW succeeds with no entries, and libuv reports that
 * as a change without a name. */
const bool watch_overflow_has_no_name = true;
