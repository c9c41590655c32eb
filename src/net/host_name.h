/* The one spelling of an international host name that is registered. */
#ifndef NET_HOST_NAME_H
#define NET_HOST_NAME_H

#include <stddef.h>

/* Maps the UTF-8 `name` as UTS #46 does before Punycode: to lower case, with compatibility forms
 * replaced, invisible characters dropped and accents composed. Characters that UTS #46 forbids are
 * left for the resolver not to find. An ASCII name is copied as it is.
 *
 * Returns 0; QUERN_EINVAL if it is not UTF-8; or QUERN_ENAMETOOLONG. */
int host_name_normalize(const char *name, char *normal, size_t size);

/* Encodes each label of `normal` that is not ASCII in Punycode (RFC 3492), after "xn--". Returns
 * the same statuses. */
int host_name_encode(const char *normal, char *ascii, size_t size);

#endif
