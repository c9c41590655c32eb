/* Waiting for the pages of a mapping. The kernel reads them on our behalf, so a page that cannot be
 * had gives an error, where touching it would raise an exception. */
#include "base/compiler.h"
#include "stream/backend.h"

#include <uv.h>

int system_page_in(void *data, size_t size) {
    char copied[16 * 1024];
    for (size_t offset = 0; offset < size; offset += sizeof copied)
        if (!ReadProcessMemory(GetCurrentProcess(), (char *)data + offset, copied,
                               SMALLER(size - offset, sizeof copied), NULL))
            return QUERN_EIO;
    return 0;
}
