/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <quern/curl.h>

/* [curl.h] */
int print_page(quern_curl *curl, const char *url) {
    CURL *easy = curl_easy_init();
    if (!easy)
        return QUERN_ENOMEM;
    curl_easy_setopt(easy, CURLOPT_URL, url);
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_curl_perform, &op, curl, easy, quern_current_executor());
    curl_easy_cleanup(easy);
    return status;
}
/* [curl.h] */
