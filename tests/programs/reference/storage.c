/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <stdio.h>

/* [file.h] */
int append_durably(const char *path, const void *record, size_t size) {
    quern_op op = {0};
    int status =
        QUERN_AWAIT(quern_file_open, &op, quern_current_executor(), path, QUERN_OPEN_APPEND);
    if (status < 0)
        return status;
    quern_handle *file = op.opened;
    status = QUERN_AWAIT(quern_file_append, &op, file, record, size);
    if (status == 0)
        status = QUERN_AWAIT(quern_file_sync, &op, file, QUERN_SYNC_DATA);
    QUERN_AWAIT(quern_close, &op, file);
    return status;
}
/* [file.h] */

/* [path.h] */
int print_directory(const char *path) {
    quern_listing *listing = NULL;
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_directory_list, &op, quern_current_executor(), path, &listing);
    for (size_t i = 0; listing && i < listing->count; i++)
        puts(listing->entries[i].name);
    quern_listing_free(listing);
    return status;
}
/* [path.h] */

/* [watch.h] */
int print_changes(quern_runtime *runtime, const char *path) {
    quern_watch *watch;
    int status = quern_watch_create(runtime, path, 0, &watch);
    if (status < 0)
        return status;
    quern_watch_event event = {0};
    quern_op op = {0};
    while (QUERN_AWAIT(quern_watch_next, &op, watch, &event, quern_current_executor()) == 0)
        puts(event.changes & QUERN_WATCH_OVERFLOW ? "anything may have changed" : event.name);
    quern_watch_destroy(watch);
    return op.status;
}
/* [watch.h] */

/* [prefetch.h] */
/* Prints files in order while later ones are being read. The fiber runs on the window's strand. */
int print_files(quern_window *window, const char *const *paths, size_t count) {
    int status = 0;
    for (size_t i = 0; i < count && status == 0; i++) {
        quern_item item = {.source = quern_source_files(), .key = paths[i], .size = QUERN_REST};
        status = quern_window_ask(window, &item);
    }
    quern_result result = {0};
    quern_op op = {0};
    while (status == 0 && (status = QUERN_AWAIT(quern_window_take, &op, window, &result)) == 0) {
        fwrite(result.data, 1, result.size, stdout);
        status = result.status;
    }
    return status == QUERN_EEOF ? 0 : status;
}
/* [prefetch.h] */

/* [runs.h] */
/* Prints the keys from 4 upwards that are in either run: 4, 5 and 9. */
int print_union(void) {
    static const uint64_t older[] = {1, 4, 9}, newer[] = {4, 5}, first = 4;
    quern_run runs[] = {{.keys = {.data = older, .count = 3}},
                        {.keys = {.data = newer, .count = 2}}};
    quern_cursor *cursor;
    int status = quern_cursor_create(runs, 2, NULL, &cursor);
    if (status < 0)
        return status;
    const uint64_t *key = quern_cursor_seek(cursor, &first);
    for (; key; key = quern_cursor_next_key(cursor))
        printf("%llu\n", (unsigned long long)*key);
    quern_cursor_destroy(cursor);
    return 0;
}
/* [runs.h] */
