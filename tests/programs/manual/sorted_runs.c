/* The snippet of doc/sorted-runs.md. */
#include <quern.h>

void emit(uint64_t key, uint64_t value);

bool join(const uint64_t *keys, const uint64_t *values, size_t count, const uint64_t *batch,
          size_t batch_size) {
    quern_run run = {.keys = {.data = keys, .count = count, .hinting = QUERN_HINT_MEMORY},
                     .values = {.data = values, .count = count, .hinting = QUERN_HINT_MEMORY}};
    quern_cursor *cursor;
    if (quern_cursor_create(&run, 1, NULL, &cursor) < 0)
        return false;

    quern_cursor_hint_keys(cursor, batch, batch_size); /* Optional; changes no result. */
    for (size_t i = 0; i < batch_size; i++) {
        const uint64_t *key = quern_cursor_seek(cursor, &batch[i]);
        if (!key || *key != batch[i])
            continue;
        for (const uint64_t *value = quern_cursor_value(cursor); value;
             value = quern_cursor_next_value(cursor))
            emit(*key, *value);
    }
    quern_cursor_destroy(cursor);
    return true;
}
