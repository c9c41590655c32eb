/* The TLS echo server on Asio: one thread without locking, concrete executors, and for each
 * connection a buffer of just the messages' size. */
#include "tls.h"

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ssl.hpp>
#include <asio/write.hpp>

#include <cstring>
#include <memory>
#include <vector>

namespace {

using asio::ip::tcp;
using executor = asio::io_context::executor_type;
using tcp_socket = asio::basic_stream_socket<tcp, executor>;

struct connection {
    connection(tcp_socket socket, asio::ssl::context &context, size_t size)
        : stream(std::move(socket), context), data(size) {
    }
    asio::ssl::stream<tcp_socket> stream;
    std::vector<char> data;
};

void echo(std::unique_ptr<connection> owner) {
    connection &client = *owner;
    client.stream.async_read_some(asio::buffer(client.data), [&client, reader = std::move(owner)](
                                                                 asio::error_code error,
                                                                 size_t size) mutable {
        if (error)
            return;
        asio::async_write(client.stream, asio::buffer(client.data.data(), size),
                          [writer = std::move(reader)](asio::error_code failure, size_t) mutable {
                              if (!failure)
                                  echo(std::move(writer));
                          });
    });
}

void accept(asio::basic_socket_acceptor<tcp, executor> &acceptor, asio::ssl::context &context,
            size_t size) {
    acceptor.async_accept([&, size](asio::error_code error, tcp_socket socket) {
        if (error)
            bench_fail("accept: %s", error.message().c_str());
        socket.set_option(tcp::no_delay(true), error);
        auto owner = std::make_unique<connection>(std::move(socket), context, size);
        connection &client = *owner;
        client.stream.async_handshake(
            asio::ssl::stream_base::server,
            [shaker = std::move(owner)](asio::error_code failure) mutable {
                if (!failure)
                    echo(std::move(shaker));
            });
        accept(acceptor, context, size);
    });
}

} // namespace

void tls_serve_asio(const bench_trial *trial, int listener) {
    asio::io_context io(ASIO_CONCURRENCY_HINT_UNSAFE);
    asio::ssl::context context(asio::ssl::context::tls_server);
    auto pem = asio::buffer(tls_pem(), std::strlen(tls_pem()));
    context.use_certificate(pem, asio::ssl::context::pem);
    context.use_private_key(pem, asio::ssl::context::pem);
    SSL_CTX_set_session_cache_mode(context.native_handle(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context.native_handle(), 1);
    asio::basic_socket_acceptor<tcp, executor> acceptor(io.get_executor(), tcp::v4(), listener);
    accept(acceptor, context, static_cast<const tls_plan *>(trial->plan)->size);
    io.run();
}
