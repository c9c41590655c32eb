/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <quern_iocp.h>

/* [quern_iocp.h] */
/* Moves a connected socket from the Win32 layer to Quern's own API. */
int move_socket(SOCKET socket, quern_handle **stream) {
    int status = quern_iocp_socket_to_native(socket, quern_pool(quern_iocp_runtime()), stream);
    if (status == 0)
        closesocket(socket);
    return status;
}
/* [quern_iocp.h] */
