#include <quern/version.h>

#define QUOTE(number) #number
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

int quern_version(void) {
    return QUERN_VERSION;
}

const char *quern_version_string(void) {
    return VERSION_TEXT(QUERN_VERSION_MAJOR, QUERN_VERSION_MINOR, QUERN_VERSION_PATCH);
}
