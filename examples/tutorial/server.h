#include <quern.h>

int serve(void *config);
