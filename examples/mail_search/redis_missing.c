/* What stands in for redis.c where hiredis is not installed. */
#include "store.h"

#include "common/program.h"

void redis_open(struct store *store, const char *address, quern_executor *strand,
                void (*on_listed)(void)) {
    (void)strand;
    store->lost = true;
    program_fail("cannot use Redis at %s: this program was built without hiredis", address);
    on_listed();
}

void redis_free(void) {
}
