/* FormatMessage, for the errors that the layer gives. */
#include "compat/status.h"

#include <quern/status.h>

/* The rest have the text of the same cause in Quern. */
static const struct {
    DWORD error;
    const char *text;
} messages[] = {
    {ERROR_SUCCESS, "Success"},
    {ERROR_PATH_NOT_FOUND, "No such folder"},
    {ERROR_INVALID_HANDLE, "Not an open handle of the right kind"},
    {ERROR_GEN_FAILURE, "The system reported a failure"},
    {ERROR_SHARING_VIOLATION, "Another handle does not share the file"},
    {ERROR_HANDLE_EOF, "End of file"},
    {ERROR_INSUFFICIENT_BUFFER, "The buffer is too small"},
    {ERROR_NEGATIVE_SEEK, "The position is before the start of the file"},
    {ERROR_SEEK_ON_DEVICE, "Not seekable"},
    {ERROR_ALREADY_EXISTS, "It exists already"},
    {WAIT_IO_COMPLETION, "A queued call ended the wait"},
    {ERROR_MORE_DATA, "The message was larger than the buffer"},
    {WAIT_TIMEOUT, "The wait timed out"},
    {ERROR_NO_MORE_ITEMS, "None is left"},
    {ERROR_NOT_OWNER, "The thread does not own the mutex"},
    {ERROR_TOO_MANY_POSTS, "The semaphore would pass its maximum"},
    {ERROR_MR_MID_NOT_FOUND, "There is no message for that number"},
    {ERROR_INVALID_ADDRESS, "Not an address of a reserved region"},
    {ERROR_ABANDONED_WAIT_0, "The port was closed"},
    {ERROR_IO_INCOMPLETE, "The operation has not finished"},
    {ERROR_IO_PENDING, "The operation is pending"},
    {ERROR_NOT_FOUND, "Nothing matches"},
    {ERROR_PORT_UNREACHABLE, "Nothing receives on that port"},
    {ERROR_NO_SYSTEM_RESOURCES, "Out of resources"},
    {ERROR_TIMEOUT, "Timed out"},
    {WSAEINTR, "The socket was closed during the call"},
    {WSAEFAULT, "Bad memory address or size"},
    {WSAEALREADY, "Already connecting"},
    {WSAENOTSOCK, "Not a socket"},
    {WSAEPROTONOSUPPORT, "Protocol not supported"},
    {WSAESOCKTNOSUPPORT, "Socket type not supported"},
    {WSAENETDOWN, "Network is down"},
    {WSAESHUTDOWN, "That direction is shut down"},
    {WSAEHOSTDOWN, "Host is down"},
    {WSASYSNOTREADY, "The runtime cannot start"},
    {WSAVERNOTSUPPORTED, "No such version of Winsock"},
    {WSANOTINITIALISED, "WSAStartup has not been called"},
    {WSATYPE_NOT_FOUND, "No such service"},
    {WSAHOST_NOT_FOUND, "No such host"},
    {WSATRY_AGAIN, "The name service failed for now"},
    {WSANO_RECOVERY, "The name service failed"},
};

static const char *message_of(DWORD error) {
    for (size_t i = 0; i < ARRAYSIZE(messages); i++)
        if (messages[i].error == error)
            return messages[i].text;
    int status = compat_error_to_quern(error);
    return status < 0 ? quern_strerror(status) : NULL;
}

DWORD FormatMessageA(DWORD flags, LPCVOID source, DWORD error, DWORD language, LPSTR text,
                     DWORD size, va_list *inserts) {
    /* The system's messages need no source, are in one language and have no inserts. */
    (void)source, (void)language, (void)inserts;
    const DWORD optional = FORMAT_MESSAGE_ALLOCATE_BUFFER | FORMAT_MESSAGE_IGNORE_INSERTS |
                           FORMAT_MESSAGE_FROM_HMODULE | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    if (!text || (flags & ~optional) != FORMAT_MESSAGE_FROM_SYSTEM)
        return compat_fail(ERROR_INVALID_PARAMETER);
    if (HIWORD(error) == 0x8007)
        error = LOWORD(error);
    const char *message = message_of(error);
    if (!message)
        return compat_fail(ERROR_MR_MID_NOT_FOUND);
    const char *end = flags & FORMAT_MESSAGE_MAX_WIDTH_MASK ? ". " : ".\r\n";
    DWORD length = (DWORD)(strlen(message) + strlen(end));
    if (flags & FORMAT_MESSAGE_ALLOCATE_BUFFER) {
        size = max(size, length + 1);
        text = *(char **)(void *)text = LocalAlloc(LMEM_FIXED, size);
    }
    if (!text || length >= size)
        return compat_fail(text ? ERROR_INSUFFICIENT_BUFFER : ERROR_NOT_ENOUGH_MEMORY);
    snprintf(text, size, "%c%s%s", toupper((BYTE)*message), message + 1, end);
    return length;
}
