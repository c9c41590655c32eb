/* What a runtime does to all of its ports. */
#ifndef RUNTIME_PORT_H
#define RUNTIME_PORT_H

#include "runtime/runtime.h"

void ports_init(quern_runtime *runtime);
void ports_close(quern_runtime *runtime);

/* Nothing runs any more. */
void ports_destroy(quern_runtime *runtime);

#endif
