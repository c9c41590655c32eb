/* The names of events, mutexes, semaphores and timers. */
#ifndef COMPAT_NAME_H
#define COMPAT_NAME_H

#include "compat/sync/wait.h"

enum {
    NAME_SIZE = 3 * MAX_PATH + 1
};

/* `wide` as UTF-8 in `name`, or NULL for NULL. One that is too long is cut short, but stays too
 * long. */
const char *compat_name_narrow(const WCHAR *wide, char name[NAME_SIZE]);

/* Takes over `fresh`, and returns a handle to it or to the object that has `name` already. The last
 * error is ERROR_SUCCESS only in the first case. */
HANDLE compat_name_create(struct waitable *fresh, const SECURITY_ATTRIBUTES *security,
                          const char *name);

/* The `close` of these objects. */
void compat_name_drop(struct object *object);

#endif
