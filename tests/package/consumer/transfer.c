/* A transfer through the installed adapter. Its URL is malformed, so it needs no server. */
#include <quern.h>
#include <quern/curl.h>
#include <stdio.h>

static int transfer(void *easy) {
    quern_curl *curl;
    quern_op op = {0};
    int status = quern_curl_create(quern_current_executor(), &curl);
    if (status < 0)
        return status;
    curl_easy_setopt(easy, CURLOPT_URL, "http://[");
    QUERN_AWAIT(quern_curl_perform, &op, curl, easy, quern_current_executor());
    quern_curl_destroy(curl);
    return printf("%s %u\n", quern_status_name(op.status), (unsigned)op.flags);
}

int main(void) {
    CURL *easy = curl_easy_init();
    int status = quern_main(NULL, transfer, easy);
    curl_easy_cleanup(easy);
    return status < 0;
}
