/** @file
 *  libcurl's transfers as operations, in the library `quern::curl`.
 *
 *  @snippet curl.c curl.h */
#ifndef QUERN_CURL_H
#define QUERN_CURL_H

#include <curl/curl.h>
#include <quern/op.h>

QUERN_BEGIN_DECLS

/** One multi handle of libcurl, with its connections, driven on a strand. All of libcurl's
 *  callbacks run there, so to use several cores create several. */
typedef struct quern_curl quern_curl;

/** Creates an adapter. If @p executor is a strand the adapter shares it; otherwise it gets a strand
 *  of its own there. It calls `curl_global_init()`, and never undoes that. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`; `QUERN_EIO` if libcurl cannot
 *  start. */
QUERN_API int quern_curl_create(quern_executor *executor, quern_curl **curl);

/** The adapter's strand: the place to call `curl_easy_pause()`. Any thread. */
QUERN_API quern_executor *quern_curl_executor(const quern_curl *curl);

/** The multi handle, for `curl_multi_setopt()`: before the first transfer, or on the strand. Leave
 *  its socket and timer options alone. It stays the adapter's. */
QUERN_API CURLM *quern_curl_multi(const quern_curl *curl);

/** Starts the transfer that @p easy is set up for, like `curl_easy_perform()`. @p done runs on
 *  @p executor. Until then @p easy is the adapter's, and so is its `CURLOPT_PRIVATE`; afterwards it
 *  may be read, reused or cleaned up. `CURLOPT_NOSIGNAL` is turned on, as threads require. On Unix,
 *  a socket takes a second descriptor while it is watched.
 *
 *  libcurl's threaded resolver cannot be interrupted, so a transfer that is cancelled during a
 *  lookup completes when that ends; on Unix the others go on meanwhile. To see those lookups, the
 *  adapter replaces `CURLOPT_RESOLVER_START_FUNCTION`, and leaves it unset.
 *  @completion If libcurl ended the transfer, `op->flags` is its `CURLcode`, and `op->status` is 0
 *  or the nearest status: `QUERN_ENONAME`, `QUERN_ETIMEDOUT` or `QUERN_ECONNREFUSED`, say, and
 *  `QUERN_EIO` if none is near. A reply such as 404 is a success, unless `CURLOPT_FAILONERROR` is
 *  set. If Quern ended it, `op->flags` is 0, and the status is `QUERN_ECANCELED`;
 *  `QUERN_ETIMEDOUT`; `QUERN_ECLOSED` if the adapter was destroyed; `QUERN_EBUSY` if @p easy is in
 *  a transfer already; or why its socket could not be watched, such as `QUERN_EMFILE`. */
QUERN_API int quern_curl_perform(quern_op *op, quern_curl *curl, CURL *easy,
                                 quern_executor *executor, quern_op_fn *done);

/** Has the strand end the transfers with `QUERN_ECLOSED`, close the connections and free @p curl,
 *  after this call; no new call on it may begin. Shutdown destroys the adapters that are left. NULL
 *  is ignored. Any thread, also in a callback of libcurl. */
QUERN_API void quern_curl_destroy(quern_curl *curl);

QUERN_END_DECLS

#endif
