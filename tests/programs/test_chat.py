"""The chat_server example."""

from __future__ import annotations

import select
import signal
import ssl

from support import PATIENCE, command, receive
from test_broadcast import is_reset
from test_tls import TlsTest


class Chat(TlsTest):
    def words(self, port: object, idle_seconds: int = 3600) -> list[str]:
        return command("chat_server", port, idle_seconds, self.certificate, self.key)

    def open_room(self, count: int, idle_seconds: int = 3600) -> list[ssl.SSLSocket]:
        self.server = self.start(self.words(0, idle_seconds))
        self.assertTrue(select.select([self.server.stderr], [], [], PATIENCE)[0])
        host, _, port = self.server.stderr.readline().rpartition(b":")
        self.assertEqual(host, b"listening on 127.0.0.1")
        clients = [self.connect_securely(int(port)) for _ in range(count)]
        self.assert_hear(clients, b"welcome\n")
        return clients

    def assert_hear(self, clients: list[ssl.SSLSocket], text: bytes) -> None:
        for client in clients:
            self.assertEqual(receive(client, len(text)), text)

    def assert_dismissed(self, clients: list[ssl.SSLSocket]) -> None:
        for client in clients:
            self.assertEqual(receive(client, 100), b"goodbye\n")
            client.close()

    def test_lines_go_to_the_others_until_a_signal(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            clients = self.open_room(3)
            for speaker in clients:
                speaker.sendall(b"one\ntwo\n")
                self.assert_hear([each for each in clients if each is not speaker], b"one\ntwo\n")
            self.server.send_signal(number)
            self.assert_dismissed(clients)
            self.assertEqual(self.server.communicate(timeout=PATIENCE), (b"", b""))
            self.assertEqual(self.server.returncode, 0)

    def test_an_idle_client_is_dropped(self) -> None:
        self.assert_dismissed(self.open_room(1, idle_seconds=1))
        self.stop(self.server)

    def test_a_client_that_does_not_read_is_reset_and_holds_up_nobody(self) -> None:
        speaker, reader, stalled = self.open_room(3)
        lines = (b"x" * 999 + b"\n") * 64
        for _ in range(4000):  # Far more than the kernel holds.
            speaker.sendall(lines)
            self.assert_hear([reader], lines)
            if is_reset(stalled):
                break
        self.assertTrue(is_reset(stalled))
        speaker.close()
        reader.close()
        self.stop(self.server)

    def test_a_bad_or_taken_port_is_named(self) -> None:
        self.assert_fails(self.words("http"), 2, "give a port")
        port = self.listen()[1]
        self.assert_fails(self.words(port), 1, f"127.0.0.1 port {port}: address already in use")
