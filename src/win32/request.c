/* Hands each request to the code for its verb and its kind of endpoint. */
#include "sockets/socket.h"
#include "win32/blocked_call.h"
#include "win32/calls.h"
#include "win32/file.h"
#include "win32/record.h"
#include "win32/watch.h"

static void submit_to_socket(struct iocp *iocp, struct request *request) {
    switch (request->name.verb) {
    case VERB_RECEIVE:
    case VERB_PEEK:
        stream_receive(iocp, request);
        break;
    case VERB_SEND:
        stream_send(iocp, request);
        break;
    case VERB_SEND_FILE:
        send_file_submit(iocp, request);
        break;
    case VERB_SHUTDOWN:
        request->outcome.status =
            socket_checked(shutdown(socket_of(request->name.endpoint), SD_SEND));
        break;
    case VERB_ACCEPT:
        connection_accept(iocp, request);
        break;
    case VERB_CONNECT:
        connection_connect(iocp, request);
        break;
    case VERB_RECEIVE_DATAGRAMS:
    case VERB_SEND_DATAGRAMS:
        win32_move_datagrams(iocp, request);
        break;
    case VERB_WAIT_READABLE:
    case VERB_WAIT_WRITABLE:
        watch_until_ready(iocp, request);
        break;
    default:
        request->outcome.status = QUERN_ENOTSUP;
    }
}

static void submit_to_pipe(struct iocp *iocp, struct request *request) {
    const struct endpoint *endpoint = request->name.endpoint;
    enum verb verb = request->name.verb;
    if ((endpoint->traits & TRAIT_BLOCKING) || verb == VERB_SEND_FILE || verb == VERB_SEND_HANDLE) {
        blocked_call_want_cancel(attachment_of(endpoint), verb_direction(verb), false);
        request->outcome.status = STATUS_UNSUPPORTED;
    } else if (verb == VERB_RECEIVE || verb == VERB_PEEK) {
        pipe_receive(iocp, request);
    } else if (verb == VERB_SEND) {
        pipe_send(iocp, request);
    } else if (verb == VERB_RECEIVE_HANDLE) {
        passing_receive(iocp, request);
    } else if (verb == VERB_ACCEPT) {
        pipe_listener_accept(iocp, request);
    } else {
        request->outcome.status = QUERN_ENOTSUP;
    }
}

void win32_submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    (void)slot;
    for (struct request *request = requests; request < requests + count; request++) {
        if (request->name.endpoint->kind == ENDPOINT_FILE)
            request->outcome.status = STATUS_UNSUPPORTED;
        else if (request->name.endpoint->traits & TRAIT_PIPE)
            submit_to_pipe(iocp_of(backend), request);
        else
            submit_to_socket(iocp_of(backend), request);
    }
}

void win32_perform(struct backend *backend, struct request *request) {
    if (request->name.endpoint->kind == ENDPOINT_FILE)
        win32_file_perform(iocp_of(backend), request);
    else if (request->name.verb == VERB_SEND_FILE)
        send_file_perform(iocp_of(backend), request);
    else if (request->name.verb == VERB_SEND_HANDLE)
        passing_send(request);
    else
        descriptor_perform(backend, request);
}

void win32_cancel(struct backend *backend, struct endpoint *endpoint, enum direction direction) {
    (void)backend;
    record_cancel(endpoint, direction);
    if (endpoint->traits & TRAIT_PIPE)
        blocked_call_want_cancel(attachment_of(endpoint), direction, true);
}
