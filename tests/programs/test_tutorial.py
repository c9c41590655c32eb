"""Each step of the tutorial does what its page says."""

import select
import signal

from support import PATIENCE, ProgramTest, command, except_on_windows, random_bytes, receive, run

NO_HURRY = 10 * PATIENCE


class Steps(ProgramTest):
    def serve(self, step, *arguments):
        server = self.start(command(step, 0, *arguments))
        return server, self.listening(server)[1]

    def assert_echoes(self, client):
        data = random_bytes(10000)
        client.sendall(data)
        self.assertEqual(receive(client, len(data)), data)

    def assert_says(self, server, line):
        self.assertTrue(select.select([server.stdout], [], [], PATIENCE)[0], line)
        self.assertEqual(server.stdout.readline().decode().rstrip(), line)

    def assert_stops(self, server):
        self.assert_says(server, "stopped")
        self.assertEqual((*server.communicate(timeout=PATIENCE), server.returncode), (b"", b"", 0))

    def test_the_first_step_says_hello(self):
        result = run(command("step1_hello"))
        self.assertRegex(result.stdout, r"\Ahello from \w+\n\Z")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_each_server_echoes_and_closes_after_its_client(self):
        for step in "step2_echo", "step3_deadlines", "step4_shutdown":
            with self.subTest(step):
                client = self.connect(self.serve(step, NO_HURRY)[1])
                self.assert_echoes(client)
                client.shutdown(1)
                self.assertEqual(client.recv(1), b"")

    def test_a_bad_port_is_named(self):
        self.assert_fails(command("step2_echo", "seven"), 1, "seven")

    def test_a_silent_client_is_told_goodbye(self):
        client = self.connect(self.serve("step3_deadlines", 1)[1])
        self.assertEqual(receive(client, 100), b"too slow, goodbye\n")

    def test_a_client_is_served_while_the_server_drains(self):
        server, port = self.serve("step4_shutdown", NO_HURRY)
        client = self.connect(port)
        self.assert_echoes(client)
        server.send_signal(signal.SIGINT)
        self.assert_says(server, "no longer listening")
        self.assert_echoes(client)
        client.close()
        self.assert_stops(server)

    @except_on_windows("Windows has no SIGTERM")
    def test_a_second_signal_ends_the_drain(self):
        server, port = self.serve("step4_shutdown", NO_HURRY)
        self.assert_echoes(self.connect(port))
        server.send_signal(signal.SIGTERM)
        self.assert_says(server, "no longer listening")
        server.send_signal(signal.SIGTERM)
        server.communicate(timeout=PATIENCE)
        self.assertEqual(server.returncode, -signal.SIGTERM)
