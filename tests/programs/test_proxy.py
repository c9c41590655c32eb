"""The tcp_proxy example, between sockets of the test's own."""

import signal
import socket
import struct
import threading

from support import HOST, PATIENCE, ProgramTest, command, random_bytes, receive, send_until_held_back


def reset(end):
    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    end.close()


class Relay(ProgramTest):
    def start_proxy(self, target_port, *arguments):
        words = command("tcp_proxy", "--port", 0, "--target-port", target_port, *arguments)
        self.proxy = self.start(words)
        self.port = self.listening(self.proxy)[1]

    def setUp(self):
        self.listener, port = self.listen()
        self.start_proxy(port, "--workers", 2)

    def tunnel(self):
        client = self.connect(self.port)
        server = self.listener.accept()[0]
        self.addCleanup(server.close)
        server.settimeout(PATIENCE)
        return client, server

    def both_ways(self):
        return self.tunnel(), self.tunnel()[::-1]

    def test_carries_both_directions_at_once(self):
        ends = self.tunnel()
        data = [random_bytes(3 << 20, seed) for seed in (1, 2)]
        senders = [threading.Thread(target=end.sendall, args=[own]) for end, own in zip(ends, data)]
        for sender in senders:
            sender.start()
        self.assertTrue([receive(end, 3 << 20) for end in ends] == data[::-1])
        for sender in senders:
            sender.join()
        self.stop(self.proxy)

    def test_keeps_clients_apart(self):
        tunnels = [self.tunnel() for _ in range(40)]
        for number, (_, server) in enumerate(tunnels):
            server.sendall(b"%02d" % number)
        for number, (client, _) in enumerate(tunnels):
            self.assertEqual(receive(client, 2), b"%02d" % number)
        self.stop(self.proxy, signal.SIGINT)

    def test_passes_on_a_half_close_from_either_end(self):
        for first, second in self.both_ways():
            first.sendall(b"question")
            first.shutdown(socket.SHUT_WR)
            self.assertEqual(receive(second, 99), b"question")
            second.sendall(b"answer")
            second.close()
            self.assertEqual(receive(first, 99), b"answer")
        self.stop(self.proxy)

    def test_passes_on_a_reset_from_either_end(self):
        for first, second in self.both_ways():
            first.sendall(b"x")
            self.assertEqual(receive(second, 1), b"x")
            reset(first)
            self.assertRaises(ConnectionResetError, second.recv, 1)
        self.stop(self.proxy)

    def test_an_end_that_does_not_read_holds_back_only_its_sender(self):
        block = random_bytes(1 << 16)
        for sender, reader in self.both_ways():
            sent = send_until_held_back(sender, block)
            reader.sendall(b"still open")
            self.assertEqual(receive(sender, 10), b"still open")
            sender.shutdown(socket.SHUT_WR)
            self.assertTrue(receive(reader, sent + 1) == (block * (sent // len(block) + 1))[:sent])
        self.stop(self.proxy)

    def test_stopping_does_not_look_like_the_end_of_a_stream(self):
        client, server = self.tunnel()
        client.sendall(b"x")
        self.assertEqual(receive(server, 1), b"x")
        self.stop(self.proxy)
        for end in client, server:
            self.assertRaises(ConnectionResetError, end.recv, 1)

    def test_a_target_that_refuses_resets_the_client_and_is_named(self):
        port = self.reserve_port()
        self.start_proxy(port)
        for _ in range(2):
            with self.assertRaises(ConnectionResetError):
                self.connect(self.port).recv(1)
            self.assertRegex(self.proxy.stderr.readline().decode(), f"{HOST}:{port}: .*refused")
        self.stop(self.proxy)

    def test_the_target_may_be_a_name(self):
        self.start_proxy(self.listener.getsockname()[1], "--target-host", "localhost")
        client, server = self.tunnel()
        server.sendall(b"hello")
        self.assertEqual(receive(client, 5), b"hello")
        self.stop(self.proxy)

    def test_needs_a_target(self):
        self.assert_fails(command("tcp_proxy", "--port", 0), 2, "--target-port is required")
