"""The client that races two replicas."""

import socket

from support import PATIENCE, ProgramTest, command, receive, run


class Race(ProgramTest):
    def begin(self):
        (first, first_port), (second, second_port) = self.listen(), self.listen()
        words = command("race_client", "localhost", first_port, "127.0.0.1", second_port)
        return self.start(words), first, second

    def asked(self, listener):
        connection: socket.socket = listener.accept()[0]
        self.addCleanup(connection.close)
        connection.settimeout(PATIENCE)
        self.assertEqual(receive(connection, 6), b"hello\n")
        return connection

    def assert_prints(self, client, line):
        output, errors = client.communicate(timeout=PATIENCE)
        self.assertEqual((output.rstrip(), errors, client.returncode), (line, b"", 0))

    def test_the_first_answer_wins_and_the_loser_is_closed(self):
        client, first, second = self.begin()
        loser, winner = self.asked(first), self.asked(second)
        winner.sendall(b"second\n")
        self.assert_prints(client, b"second")
        self.assertEqual(loser.recv(1), b"")

    def test_it_tries_again_when_both_fail(self):
        client, first, second = self.begin()
        self.asked(first).close()
        self.asked(second).close()
        self.asked(first).sendall(b"again\n")
        self.assert_prints(client, b"again")

    def test_it_gives_up_at_its_deadline(self):
        client, *_ = self.begin()
        self.assertRegex(client.communicate(timeout=PATIENCE)[1], b"(?i)timed out")
        self.assertEqual(client.returncode, 1)

    def test_it_names_the_cause_when_nobody_listens(self):
        port = self.reserve_port()
        result = run(command("race_client", "127.0.0.1", port, "127.0.0.1", port))
        self.assertRegex(result.stderr, "(?i)refused|timed out")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
