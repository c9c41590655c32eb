/* What the process tests run. Its first argument says what to do. */
#include <stdlib.h>
#include <string.h>
#include <uv.h>

static void put(uv_file descriptor, const char *data, size_t size) {
    while (size != 0) {
        uv_fs_t request;
        uv_buf_t buffer = uv_buf_init((char *)data, (unsigned)size);
        int count = uv_fs_write(NULL, &request, descriptor, &buffer, 1, -1, NULL);
        uv_fs_req_cleanup(&request);
        if (count <= 0)
            exit(EXIT_FAILURE);
        data += count;
        size -= (size_t)count;
    }
}

static void put_field(const char *text) {
    put(1, text, strlen(text));
    put(1, "|", 1);
}

static void copy(void) {
    char block[4096];
    for (int count = 1; count > 0;) {
        uv_fs_t request;
        uv_buf_t buffer = uv_buf_init(block, sizeof block);
        count = uv_fs_read(NULL, &request, 0, &buffer, 1, -1, NULL);
        uv_fs_req_cleanup(&request);
        put(1, block, count > 0 ? (size_t)count : 0);
    }
    put(2, "copied", 6);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    char text[1024];
    size_t size = sizeof text;
    if (strcmp(mode, "exit") == 0 && argc == 3)
        return (int)strtol(argv[2], NULL, 10);
    if (strcmp(mode, "copy") == 0)
        copy();
    if (strcmp(mode, "sleep") == 0)
        uv_sleep(120000);
    if (strcmp(mode, "directory") == 0 && uv_cwd(text, &size) == 0)
        put(1, text, size);
    if (strcmp(mode, "id") == 0)
        put(1, (const char *)&(int64_t){uv_os_getpid()}, sizeof(int64_t));
    for (int i = 2; i < argc; i++) {
        size = sizeof text;
        if (strcmp(mode, "variables") == 0)
            put_field(uv_os_getenv(argv[i], text, &size) == 0 ? text : "unset");
        else
            put_field(argv[i]);
    }
    return 0;
}
