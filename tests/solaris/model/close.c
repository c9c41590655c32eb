/* Solaris's close() also acts on requests and associations. The linker sends the calls here. */
#include "internal.h"

int __wrap_close(int descriptor);

int __wrap_close(int descriptor) {
    aio_note_close(descriptor);
    port_note_close(descriptor);
    return __real_close(descriptor);
}
