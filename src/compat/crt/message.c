/* FormatMessage, for the errors that the layer gives. */
#include "compat/status.h"

static const struct {
    DWORD error;
    const char *text;
} messages[] = {
    {ERROR_SUCCESS, "Success"},
    {ERROR_FILE_NOT_FOUND, "No such file"},
    {ERROR_PATH_NOT_FOUND, "No such folder"},
    {ERROR_TOO_MANY_OPEN_FILES, "Too many files are open"},
    {ERROR_ACCESS_DENIED, "Permission denied"},
    {ERROR_INVALID_HANDLE, "Not an open handle of the right kind"},
    {ERROR_NOT_ENOUGH_MEMORY, "Out of memory"},
    {ERROR_WRITE_PROTECT, "Read-only file system"},
    {ERROR_GEN_FAILURE, "The system reported a failure"},
    {ERROR_SHARING_VIOLATION, "Another handle does not share the file"},
    {ERROR_HANDLE_EOF, "End of file"},
    {ERROR_NOT_SUPPORTED, "Not supported"},
    {ERROR_NETNAME_DELETED, "Connection reset by the peer"},
    {ERROR_FILE_EXISTS, "File exists"},
    {ERROR_INVALID_PARAMETER, "Invalid argument"},
    {ERROR_BROKEN_PIPE, "The sending direction is shut down or broken"},
    {ERROR_DISK_FULL, "No space left on the device"},
    {ERROR_SEM_TIMEOUT, "Timed out"},
    {ERROR_INSUFFICIENT_BUFFER, "The buffer is too small"},
    {ERROR_NEGATIVE_SEEK, "The position is before the start of the file"},
    {ERROR_SEEK_ON_DEVICE, "Not seekable"},
    {ERROR_ALREADY_EXISTS, "It exists already"},
    {WAIT_IO_COMPLETION, "A queued call ended the wait"},
    {ERROR_FILENAME_EXCED_RANGE, "Name too long"},
    {ERROR_FILE_TOO_LARGE, "File too large"},
    {ERROR_NO_DATA, "Not possible without waiting"},
    {ERROR_MORE_DATA, "The message was larger than the buffer"},
    {WAIT_TIMEOUT, "The wait timed out"},
    {ERROR_NO_MORE_ITEMS, "None is left"},
    {ERROR_NOT_OWNER, "The thread does not own the mutex"},
    {ERROR_TOO_MANY_POSTS, "The semaphore would pass its maximum"},
    {ERROR_MR_MID_NOT_FOUND, "There is no message for that number"},
    {ERROR_INVALID_ADDRESS, "Not an address of a reserved region"},
    {ERROR_ABANDONED_WAIT_0, "The port was closed"},
    {ERROR_OPERATION_ABORTED, "Cancelled"},
    {ERROR_IO_INCOMPLETE, "The operation has not finished"},
    {ERROR_IO_PENDING, "The operation is pending"},
    {ERROR_NOACCESS, "Bad memory address"},
    {ERROR_IO_DEVICE, "Input or output error"},
    {ERROR_NOT_FOUND, "Nothing matches"},
    {ERROR_CONNECTION_REFUSED, "Connection refused"},
    {ERROR_CONNECTION_INVALID, "Not connected"},
    {ERROR_NETWORK_UNREACHABLE, "Network unreachable"},
    {ERROR_HOST_UNREACHABLE, "Host unreachable"},
    {ERROR_PORT_UNREACHABLE, "Nothing receives on that port"},
    {ERROR_CONNECTION_ABORTED, "Connection aborted"},
    {ERROR_NO_SYSTEM_RESOURCES, "Out of resources"},
    {ERROR_TIMEOUT, "Timed out"},
    {WSAEINTR, "The socket was closed during the call"},
    {WSAEACCES, "Permission denied"},
    {WSAEFAULT, "Bad memory address or size"},
    {WSAEINVAL, "Invalid argument"},
    {WSAEMFILE, "Too many sockets are open"},
    {WSAEWOULDBLOCK, "Not possible without waiting"},
    {WSAEALREADY, "Already connecting"},
    {WSAENOTSOCK, "Not a socket"},
    {WSAEMSGSIZE, "Message too long"},
    {WSAENOPROTOOPT, "No such option for this protocol"},
    {WSAEPROTONOSUPPORT, "Protocol not supported"},
    {WSAESOCKTNOSUPPORT, "Socket type not supported"},
    {WSAEOPNOTSUPP, "Not supported"},
    {WSAEAFNOSUPPORT, "Address family not supported"},
    {WSAEADDRINUSE, "Address already in use"},
    {WSAEADDRNOTAVAIL, "Address not available"},
    {WSAENETDOWN, "Network is down"},
    {WSAENETUNREACH, "Network unreachable"},
    {WSAECONNABORTED, "Connection aborted"},
    {WSAECONNRESET, "Connection reset by the peer"},
    {WSAENOBUFS, "Out of memory"},
    {WSAEISCONN, "Already connected"},
    {WSAENOTCONN, "Not connected"},
    {WSAESHUTDOWN, "That direction is shut down"},
    {WSAETIMEDOUT, "Timed out"},
    {WSAECONNREFUSED, "Connection refused"},
    {WSAEHOSTDOWN, "Host is down"},
    {WSAEHOSTUNREACH, "Host unreachable"},
    {WSASYSNOTREADY, "The runtime cannot start"},
    {WSAVERNOTSUPPORTED, "No such version of Winsock"},
    {WSANOTINITIALISED, "WSAStartup has not been called"},
    {WSATYPE_NOT_FOUND, "No such service"},
    {WSAHOST_NOT_FOUND, "No such host"},
    {WSATRY_AGAIN, "The name service failed for now"},
    {WSANO_RECOVERY, "The name service failed"},
};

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
    size_t index = 0;
    while (index < ARRAYSIZE(messages) && messages[index].error != error)
        index++;
    if (index == ARRAYSIZE(messages))
        return compat_fail(ERROR_MR_MID_NOT_FOUND);
    const char *end = flags & FORMAT_MESSAGE_MAX_WIDTH_MASK ? ". " : ".\r\n";
    DWORD length = (DWORD)(strlen(messages[index].text) + strlen(end));
    if (flags & FORMAT_MESSAGE_ALLOCATE_BUFFER) {
        size = max(size, length + 1);
        text = *(char **)(void *)text = LocalAlloc(LMEM_FIXED, size);
    }
    if (!text || length >= size)
        return compat_fail(text ? ERROR_INSUFFICIENT_BUFFER : ERROR_NOT_ENOUGH_MEMORY);
    snprintf(text, size, "%s%s", messages[index].text, end);
    return length;
}
