"""The handover example: one server after another on the same listener."""

import socket
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import List, Tuple

from support import (HOST, PATIENCE, WINDOWS, ProgramTest, command, except_on_windows, receive,
                     wait_until)


class Handover(ProgramTest):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.control = (rf"\\.\pipe\{Path(folder.name).name}" if WINDOWS
                        else f"{folder.name}/control")

    def start_server(self, name: str) -> Tuple["subprocess.Popen[bytes]", int]:
        server = self.start(command("handover", self.control, name))
        line = server.stdout.readline().decode()
        self.assertRegex(line, r"listening on port \d+")
        return server, int(line.split()[-1])

    @staticmethod
    def ask(port: int) -> bytes:
        with socket.create_connection((HOST, port), PATIENCE) as client:
            client.sendall(b"who?\n")
            return receive(client, 99)

    def test_no_client_is_refused_while_servers_follow_each_other(self) -> None:
        server, port = self.start_server("0")
        answers: List[bytes] = []
        errors: List[OSError] = []
        stopping = threading.Event()

        def keep_asking() -> None:
            try:
                while not stopping.wait(0.001):
                    answers.append(self.ask(port))
            except OSError as error:
                errors.append(error)

        clients = [threading.Thread(target=keep_asking) for _ in range(4)]
        for client in clients:
            client.start()
            self.addCleanup(client.join)
        self.addCleanup(stopping.set)
        for number in range(4):
            wait_until(lambda: errors or b"%d\n" % number in answers)
            successor, same_port = self.start_server(str(number + 1))
            self.assertEqual((same_port, server.wait(PATIENCE)), (port, 0))
            self.assertEqual(server.communicate(), (b"", b""))
            server = successor
        self.assertEqual(self.ask(port), b"4\n")
        stopping.set()
        for client in clients:
            client.join()
        self.assertEqual(errors, [])
        self.assertLessEqual(set(answers), {b"%d\n" % number for number in range(5)})
        self.stop(server)

    @except_on_windows("Python cannot reach Wine's named pipes")
    def test_a_successor_that_goes_away_changes_nothing(self) -> None:
        server, port = self.start_server("old")
        with socket.socket(socket.AF_UNIX) as successor:
            successor.connect(self.control)
        self.assertEqual(self.ask(port), b"old\n")
        successor_server, same_port = self.start_server("new")
        self.assertEqual((same_port, server.wait(PATIENCE)), (port, 0))
        self.assertEqual(self.ask(port), b"new\n")
        self.stop(successor_server)

    def test_starts_afresh_after_a_crash(self) -> None:
        server = self.start_server("old")[0]
        server.kill()
        server.communicate()
        server, port = self.start_server("new")
        self.assertEqual(self.ask(port), b"new\n")
        self.stop(server)

    @except_on_windows("a file cannot be named as a pipe")
    def test_leaves_a_file_that_is_no_socket(self) -> None:
        Path(self.control).write_text("mine")
        self.assert_fails(command("handover", self.control, "a"), 1, "not a socket")
        self.assertEqual(Path(self.control).read_text(), "mine")
