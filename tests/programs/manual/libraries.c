/* The snippets of doc/other-libraries.md. */
#include <quern.h>
#include <quern/curl.h>

int download(quern_curl *curl, const char *url, FILE *file) {
    CURL *easy = curl_easy_init();
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, file);
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    quern_op op = {0};
    quern_op_set_timeout(&op, 30 * QUERN_SECOND);
    int status = QUERN_AWAIT(quern_curl_perform, &op, curl, easy, quern_current_executor());
    curl_easy_cleanup(easy);
    return status;
}
