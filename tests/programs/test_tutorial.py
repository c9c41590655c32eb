"""Each step of the tutorial does what its page says."""

from __future__ import annotations

import os
import select
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from support import (HOST, PATIENCE, ProgramTest, command, except_on_windows, random_bytes, receive,
                     run, wait_until)
from test_tls import TlsTest

NO_HURRY = 10 * PATIENCE


class StepTest(ProgramTest):
    def start_step(self, step: str, folder: Path | None = None) -> tuple[subprocess.Popen, int]:
        """The steps listen on port 7000, which faults.c moves to a free one."""
        port = self.reserve_port()
        server = self.start(command(step), cwd=folder, env={
            **os.environ, "QUERN_TEST_PORT": str(port), "LD_PRELOAD": "libfaults.so",
            "LD_LIBRARY_PATH": os.environ["QUERN_TEST_BIN"],
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"})
        return server, port

    def serve(self, step: str, folder: Path | None = None) -> tuple[subprocess.Popen, int]:
        def is_listening() -> bool:
            self.assertIsNone(server.poll())
            with socket.socket() as probe:
                return probe.connect_ex((HOST, port)) == 0

        server, port = self.start_step(step, folder)
        wait_until(is_listening)
        return server, port

    def assert_echoes(self, client: socket.socket) -> None:
        client.sendall(b"one\ntwo\n")
        self.assertEqual(receive(client, 8), b"one\ntwo\n")

    def assert_says_goodbye(self, server: subprocess.Popen, client: socket.socket) -> None:
        server.send_signal(signal.SIGINT)
        self.assertEqual(receive(client, 100), b"shutting down\n")
        client.close()
        self.assertEqual((*server.communicate(timeout=PATIENCE), server.returncode), (b"", b"", 0))


class Servers(StepTest):
    def test_each_echoes_lines_and_closes_after_its_client(self) -> None:
        for step in "step1_echo", "step2_deadlines", "step3_shutdown":
            with self.subTest(step):
                server, port = self.serve(step)
                client = self.connect(port)
                self.assert_echoes(client)
                client.shutdown(socket.SHUT_WR)
                self.assertEqual(client.recv(1), b"")
                self.stop(server)

    def test_an_idle_client_is_told_of_the_shutdown(self) -> None:
        server, port = self.serve("step3_shutdown")
        client = self.connect(port)
        self.assert_echoes(client)
        self.assert_says_goodbye(server, client)


class Tls(StepTest, TlsTest):
    def test_it_echoes_and_ends_cleanly(self) -> None:
        shutil.copy(self.certificate, self.folder / "chain.pem")
        shutil.copy(self.key, self.folder / "key.pem")
        server, port = self.serve("step4_tls", self.folder)
        client = self.connect_securely(port)
        self.assert_echoes(client)
        self.assert_says_goodbye(server, client)

    def test_a_missing_certificate_is_named(self) -> None:
        (self.folder / "empty").mkdir()
        server = self.start_step("step4_tls", self.folder / "empty")[0]
        self.assertIn(b"chain.pem", server.communicate(timeout=PATIENCE)[1])
        self.assertEqual(server.returncode, 1)


class Simulated(ProgramTest):
    def test_the_finished_server_passes(self) -> None:
        result = run(command("step5_test"))
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_the_second_step_has_its_deadline_and_fails_the_shutdown(self) -> None:
        result = run(command("step5_test_of_step2"))
        self.assertEqual(result.stderr, "seed 1: expected shutting down\n")
        self.assertEqual(result.returncode, 1)


class Callbacks(ProgramTest):
    def serve(self, patience: int) -> tuple[subprocess.Popen, int]:
        server = self.start(command("callbacks", 0, patience))
        return server, self.listening(server)[1]

    def assert_echoes(self, client: socket.socket) -> None:
        data = random_bytes(10000)
        client.sendall(data)
        self.assertEqual(receive(client, len(data)), data)

    def assert_says(self, server: subprocess.Popen, line: str) -> None:
        assert server.stdout is not None
        self.assertTrue(select.select([server.stdout], [], [], PATIENCE)[0], line)
        self.assertEqual(server.stdout.readline().decode().rstrip(), line)

    def test_it_echoes_and_closes_after_its_client(self) -> None:
        client = self.connect(self.serve(NO_HURRY)[1])
        self.assert_echoes(client)
        client.shutdown(socket.SHUT_WR)
        self.assertEqual(client.recv(1), b"")

    def test_a_bad_port_is_named(self) -> None:
        self.assert_fails(command("callbacks", "seven"), 1, "seven")

    def test_a_silent_client_is_told_goodbye(self) -> None:
        client = self.connect(self.serve(1)[1])
        self.assertEqual(receive(client, 100), b"too slow, goodbye\n")

    def test_a_client_is_served_while_the_server_drains(self) -> None:
        server, port = self.serve(NO_HURRY)
        client = self.connect(port)
        self.assert_echoes(client)
        server.send_signal(signal.SIGINT)
        self.assert_says(server, "no longer listening")
        self.assert_echoes(client)
        client.close()
        self.assert_says(server, "stopped")
        self.assertEqual((*server.communicate(timeout=PATIENCE), server.returncode), (b"", b"", 0))

    @except_on_windows("Windows has no SIGTERM")
    def test_a_second_signal_ends_the_drain(self) -> None:
        server, port = self.serve(NO_HURRY)
        self.assert_echoes(self.connect(port))
        server.send_signal(signal.SIGTERM)
        self.assert_says(server, "no longer listening")
        server.send_signal(signal.SIGTERM)
        server.communicate(timeout=PATIENCE)
        self.assertEqual(server.returncode, -signal.SIGTERM)
