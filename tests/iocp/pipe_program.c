/* pipe_program NAME serves a message pipe that echoes, until it is sent "quit".
 * pipe_program NAME TEXT calls it. */
#include <windows.h>

#include <stdio.h>
#include <string.h>

static int fail(void) {
    printf("error %lu\n", GetLastError());
    return 1;
}

int main(int argc, char **argv) {
    char text[256];
    DWORD bytes;
    if (argc > 2) {
        if (!CallNamedPipeA(argv[1], argv[2], (DWORD)strlen(argv[2]), text, sizeof text, &bytes,
                            NMPWAIT_WAIT_FOREVER))
            return fail();
        printf("%.*s\n", (int)bytes, text);
        return 0;
    }
    HANDLE pipe = CreateNamedPipeA(argv[1], PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                   PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE, 1, 0, 0, 0, NULL);
    if (pipe == INVALID_HANDLE_VALUE)
        return fail();
    puts("ready");
    fflush(stdout);
    BOOL quits = FALSE;
    do {
        ConnectNamedPipe(pipe, NULL);
        while (ReadFile(pipe, text, sizeof text, &bytes, NULL) &&
               !(quits = bytes == 4 && memcmp(text, "quit", 4) == 0))
            WriteFile(pipe, text, bytes, &bytes, NULL);
    } while (!quits && DisconnectNamedPipe(pipe));
    return !CloseHandle(pipe);
}
