#include "base/misuse.h"

#include "base/process_lock.h"

#include <quern/debug.h>
#include <stdarg.h>
#include <stdio.h>

static struct process_lock lock;
static quern_misuse_fn *hook;
static void *hook_context;

bool quern_checks_misuse(void) {
    return QUERN_CHECKS;
}

void quern_set_misuse_hook(quern_misuse_fn *report, void *context) {
    process_lock(&lock);
    hook = report;
    hook_context = context;
    process_unlock(&lock);
}

void misuse_report(int status, const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    process_lock(&lock);
    quern_misuse_fn *report = hook;
    void *context = hook_context;
    process_unlock(&lock);
    if (report)
        report(status, message, context);
    else
        fprintf(stderr, "quern: %s (%s)\n", message, quern_status_name(status));
}
