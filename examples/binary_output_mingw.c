/* Makes standard output binary before `main`. MinGW's own binmode.o leaves it as text. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>

__attribute__((constructor)) static void make_output_binary(void) {
    _setmode(_fileno(stdout), _O_BINARY);
}
