"""The mixed_server example."""

import select

from support import ProgramTest, command

# It would take hours.
ENDLESS = b"999999999\n"


class MixedServer(ProgramTest):
    def start_server(self, *arguments):
        self.server = self.start(command("mixed_server", 0, "--workers", 1, *arguments))
        host, self.port = self.listening(self.server)[:2]
        self.assertEqual(host, "127.0.0.1")

    def ask(self, request):
        client = self.connect(self.port)
        client.sendall(request)
        replies = client.makefile("rb")
        self.addCleanup(replies.close)
        return client, replies

    def test_a_last_line_without_an_end_is_answered(self):
        self.start_server()
        client, replies = self.ask(b"10\n100")
        client.shutdown(1)
        self.assertEqual(replies.read(), b"4\n25\n")

    def test_short_requests_overtake_long_ones(self):
        self.start_server("--timeout", 10**9)
        long_clients = [self.ask(ENDLESS)[0] for _ in range(4)]
        client, replies = self.ask(b"")
        for _ in range(100):
            client.sendall(b"1000\n")
            self.assertEqual(replies.readline(), b"168\n")
        self.assertEqual(self.ask(b"100000\n")[1].readline(), b"9592\n")
        self.assertEqual(select.select(long_clients, [], [], 0)[0], [])
        self.stop(self.server)

    def test_a_request_ends_at_its_timeout(self):
        self.start_server("--timeout", 20, "--fifo")
        self.assertRegex(self.ask(ENDLESS)[1].readline(), rb"^error: \w*ETIMEDOUT\n")
        self.stop(self.server)

    def test_lines_may_be_pipelined_split_and_end_in_crlf(self):
        self.start_server("--timeout", 10**9)
        client, replies = self.ask(b"0\n3\r\n" * 100 + b"1")
        self.assertEqual([replies.readline() for _ in range(200)], [b"0\n", b"1\n"] * 100)
        client.sendall(b"00\n")
        self.assertEqual(replies.readline(), b"25\n")
        self.stop(self.server)

    def test_a_bad_line_is_refused(self):
        self.start_server()
        for line in [b"\n", b"-1\n", b"12x\n", b"1\0\n", b"1234567890\n", b"1" * 1000]:
            self.assertRegex(self.ask(line)[1].read(), rb"^error: send a number[^\n]*\n\Z")
        self.stop(self.server)
