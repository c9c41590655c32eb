/* Winsock 1 is a subset of Winsock 2. */
#include "mswsock.h"
