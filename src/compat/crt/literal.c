/* Text that is a literal on Windows and has to be made at run time here. One copy of each is kept.
 */
#include "compat/crt/wide.h"

#include <pthread.h>
#include <quern_port.h>
#include <search.h>

struct literal {
    WCHAR *wide;
    char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *literals;

static int compare(const void *a, const void *b) {
    return strcmp(((const struct literal *)a)->text, ((const struct literal *)b)->text);
}

/* The program has no way to hear of a failure. */
static const struct literal *keep(const char *first, const char *second, const char *third) {
    struct literal *new = malloc(sizeof *new + strlen(first) + strlen(second) + strlen(third) + 1);
    if (!new)
        abort();
    stpcpy(stpcpy(stpcpy(new->text, first), second), third);
    pthread_mutex_lock(&lock);
    struct literal **node = tsearch(new, &literals, compare);
    struct literal *kept = node ? *node : NULL;
    if (!kept || (kept == new && !compat_widen(new->text, &new->wide)))
        abort();
    pthread_mutex_unlock(&lock);
    if (kept != new)
        free(new);
    return kept;
}

const char *quern_iocp_join(const char *first, const char *second, const char *third) {
    return keep(first, second, third)->text;
}

const WCHAR *quern_iocp_wide_literal(const char *text) {
    return keep(text, "", "")->wide;
}
