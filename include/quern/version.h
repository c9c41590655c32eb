/** @file
 *  Quern's version. Before 1.0, each minor version may change the ABI.
 *
 *  @snippet core.c version.h */
#ifndef QUERN_VERSION_H
#define QUERN_VERSION_H

#include <quern/types.h>

QUERN_BEGIN_DECLS

#define QUERN_VERSION_MAJOR 0 /**< The first part of the headers' version. */
#define QUERN_VERSION_MINOR 2 /**< The second part. */
#define QUERN_VERSION_PATCH 0 /**< The third part. */

/** A version as one number that grows with each release. The preprocessor can compare it. */
#define QUERN_VERSION_NUMBER(major, minor, patch) (1000000 * (major) + 1000 * (minor) + (patch))

/** The version of the headers, to compare with QUERN_VERSION_NUMBER() or quern_version(). */
#define QUERN_VERSION                                                                              \
    QUERN_VERSION_NUMBER(QUERN_VERSION_MAJOR, QUERN_VERSION_MINOR, QUERN_VERSION_PATCH)

/** The version of the library that is running, in the form of #QUERN_VERSION. Any thread. */
QUERN_API int quern_version(void);

/** The same as text, such as `"1.2.3"`. The string is static. Any thread. */
QUERN_API const char *quern_version_string(void);

QUERN_END_DECLS

#endif
