/* Checking a config, filling in its defaults, and choosing the backend that it asks for. */
#ifndef RUNTIME_CONFIG_H
#define RUNTIME_CONFIG_H

#include "base/compiler.h"
#include "stream/backend.h"

/* Writes the cause of a failure where the config asks, and returns `status`. */
PRINTF_LIKE(3, 4)
int config_fail(const quern_config *config, int status, const char *format, ...);

int config_resolve(quern_config *config);

/* `reason` is given why preferred backends were passed over, if any were. */
int config_open_backend(const quern_config *config, struct backend **backend, char *reason,
                        size_t reason_size);

#endif
