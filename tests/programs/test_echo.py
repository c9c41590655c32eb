"""quern-echo, and the example that does the same job."""

import os
import signal
import socket
import struct
import subprocess

from support import (BACKENDS, HOST, PATIENCE, SOURCE, ProgramTest, command, except_on_windows,
                     random_bytes, receive, run, send_until_held_back, wait_until, with_limit)


class EchoBehaviour:
    """What both servers do. The test class starts one, as self.server on self.port."""

    def socat(self, data):
        """socat ends its side after `data`, then waits (-t) for the server to end the other."""
        words = ["socat", "-t", str(2 * PATIENCE), "-", f"TCP4:{HOST}:{self.port}"]
        return subprocess.run(words, input=data, stdout=subprocess.PIPE, timeout=PATIENCE,
                              check=True).stdout

    def exchange(self, client, data):
        client.sendall(data)
        self.assertEqual(receive(client, len(data)), data)

    def clogged_client(self):
        """A client that sends, and reads nothing, until the server stops taking its bytes."""
        client = self.connect(self.port, receive_buffer=4096)
        send_until_held_back(client, bytes(65536))
        return client

    def test_echoes_to_socat_and_finishes_after_a_half_close(self):
        for data in (b"", b"x", "h\u00e9llo\r\n".encode(), random_bytes(8 << 20)):
            self.assertTrue(self.socat(data) == data, f"{len(data)} bytes came back changed")
        self.stop(self.server)

    def test_keeps_clients_apart(self):
        clients = {seed: self.connect(self.port) for seed in range(50)}
        for seed, client in clients.items():
            client.sendall(random_bytes(1000, seed))
        for seed, client in clients.items():
            self.assertEqual(receive(client, 1000), random_bytes(1000, seed))
        self.stop(self.server)

    def test_serves_others_while_one_never_reads_and_after_it_resets(self):
        clogged = self.clogged_client()
        other = self.connect(self.port)
        self.exchange(other, b"during")
        clogged.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        clogged.close()
        self.exchange(other, b"after")
        self.stop(self.server)

    def stop_with_clients(self, number):
        idle = [self.connect(self.port) for _ in range(20)]
        for client in idle:
            self.exchange(client, b"hello")
        self.clogged_client()
        self.stop(self.server, number)
        for client in idle:
            self.assertEqual(client.recv(1), b"")

    def test_sigint_ends_it_with_status_0_while_clients_are_connected(self):
        self.stop_with_clients(signal.SIGINT)

    @except_on_windows("Windows has no SIGTERM")
    def test_sigterm_ends_it_with_status_0_while_clients_are_connected(self):
        self.stop_with_clients(signal.SIGTERM)


class Tool(EchoBehaviour, ProgramTest):
    def setUp(self):
        self.server = self.start(command("quern-echo", "--port", 0, "--workers", 3))
        self.announced = self.listening(self.server)
        self.port = self.announced[1]

    def test_announces_its_address_backend_and_workers(self):
        self.assertEqual(self.announced, (HOST, self.port, os.environ["QUERN_BACKEND"], 3))
        self.exchange(self.connect(self.port), b"here")
        self.stop(self.server)


class Example(EchoBehaviour, ProgramTest):
    def setUp(self):
        self.port = self.reserve_port()
        self.server = self.start(command("echo_server", self.port))
        wait_until(self.accepts)

    def accepts(self):
        self.assertIsNone(self.server.poll(), "the server has ended")
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def test_fits_in_60_lines(self):
        lines = (SOURCE / "examples" / "echo_server.c").read_text().splitlines()
        self.assertLessEqual(len(lines), 60)

    def test_refuses_a_bad_or_busy_port(self):
        for arguments in ([], [""], ["http"], ["80x"], ["-1"], ["65536"], ["0", "0"]):
            self.assert_fails(command("echo_server", *arguments), 1, "give one port")
        self.assert_fails(command("echo_server", self.port), 1, "cannot listen.*in use")


class CommandLine(ProgramTest):
    def test_help_names_every_flag(self):
        result = run(command("quern-echo", "--help"))
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertIn("quern-echo --port N [--host ADDR] [--workers N] [--backend NAME]",
                      result.stdout)

    def test_a_bad_flag_gets_one_line(self):
        for arguments, message in (
            ([], "--port is required"),
            (["--port"], "--port needs a value"),
            (["--port", "--workers", "1"], "--port needs a value"),
            (["--port", "65536"], "from 0 to 65535, not '65536'"),
            (["--port", "-1"], "not '-1'"),
            (["--port", "1.5"], "whole number"),
            (["--port", "0x10"], "not '0x10'"),
            (["--port", "1\n2"], "not '1.2'"),
            (["--port", "9" * 400], "from 0 to 65535"),
            (["--port", "0", "--workers", "0"], "--workers must be"),
            (["--port", "0", "--host="], "--host needs a value"),
            (["--port", "0", "--verbose"], "unknown flag '--verbose'"),
            (["--port", "0", "extra"], "unexpected argument 'extra'"),
        ):
            with self.subTest(arguments):
                self.assert_fails(command("quern-echo", *arguments), 2, message)

    def test_an_unknown_backend_is_named(self):
        self.assert_fails(command("quern-echo", "--port", 0, "--backend", "abacus"), 1, "abacus")

    def test_a_busy_port_gets_one_line(self):
        _, port = self.listen()
        self.assert_fails(command("quern-echo", "--port", port), 1, f"{HOST}:{port}: .*in use")

    def test_flags_choose_the_host_port_and_backend(self):
        for backend in BACKENDS:
            port = self.reserve_port()
            server = self.start(command("quern-echo", f"--port={port}", "--host", "localhost",
                                        "--backend", backend, "--workers=1"))
            self.assertEqual(self.listening(server), (HOST, port, backend, 1))
            self.stop(server)

    @except_on_windows("Windows has no limit of open files")
    def test_raises_its_soft_limit_of_open_files(self):
        server = self.start(with_limit("-Sn 64", command("quern-echo", "--port", 0)))
        port = self.listening(server)[1]
        for _ in range(100):
            client = self.connect(port)
            client.sendall(b"!")
            self.assertEqual(client.recv(1), b"!")
        self.stop(server)
