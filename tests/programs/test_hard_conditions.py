"""Every tool and example, when output fails, accepts fail or descriptors are few. Linux only."""

import os
import select
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import List, Tuple

from support import HOST, PATIENCE, ProgramTest, command, receive, run, wait_until, with_limit

PROGRAMS = Path(os.environ["QUERN_TEST_BIN"])
HAS_HTTP = (PROGRAMS / "http_server").exists()


class FolderTest(ProgramTest):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.top = Path(folder.name)

    def write(self, name: str, data: bytes) -> Path:
        path = self.top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def start_failing(self, words: List[str], **variables: str) -> "subprocess.Popen[bytes]":
        """Starts a program with the faults of faults.c."""
        options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        return self.start(words, env={**os.environ, **variables, "LD_PRELOAD": "libfaults.so",
                                      "LD_LIBRARY_PATH": str(PROGRAMS), "ASAN_OPTIONS": options})


class FailedOutput(FolderTest):
    def test_each_program_says_so_and_fails(self) -> None:
        message = self.write("cur/1", b"\nneedle\n")
        port = self.start_echo()[1]
        cases: List[List[object]]
        cases = [["write_ahead_log", self.top, "one"], ["write_ahead_log", "--help"],
                 ["sorted_join", self.top / "runs", "--keys", 10], ["uv_bridge", message],
                 ["mail_search", self.top, "--body", "needle"], ["quern-echo", "--help"],
                 ["quern-load", HOST, port, "--seconds", 0.01, "--connections", 1],
                 ["quern-echo", "--port", 0], ["broadcast", 0, 0], ["mixed_server", 0],
                 ["tcp_proxy", "--port", 0, "--target-port", port], ["replica", "a", 0],
                 ["iocp_server", 0], ["callbacks", 0]]
        if HAS_HTTP:
            cases.append(["http_server", "--root", self.top, "--port", 0])
        for case in cases:
            with self.subTest(case):
                self.assert_fails(["sh", "-c", 'exec "$@" >/dev/full', "sh", *command(*case)], 1,
                                  "cannot write")

    def test_closed_output_does_not_reach_the_log(self) -> None:
        words = command("write_ahead_log", self.top)
        run([*words, "one"])
        log = (self.top / "records.log").read_bytes()
        run(["sh", "-c", 'exec "$@" >&-', "sh", *words])
        self.assertEqual((self.top / "records.log").read_bytes(), log)


class Signals(FolderTest):
    def assert_interrupted(self, process: "subprocess.Popen[bytes]") -> None:
        self.assertEqual(process.wait(PATIENCE), 1)
        self.assertRegex(process.communicate()[1], rb"\A\w+: interrupted\n\Z")

    def test_sorted_join_stops_and_leaves_no_file(self) -> None:
        path = self.top / "runs"
        for number in signal.SIGINT, signal.SIGTERM:
            self.assert_interrupted(self.start_failing(command("sorted_join", path, "--keys", 1000),
                                                       QUERN_TEST_SIGNAL=str(number.value)))
            self.assertFalse(path.exists())

    def test_mail_search_stops_while_nobody_reads_its_output(self) -> None:
        message = self.write("cur/1", bytes(2 << 20))
        script = self.write("script", b"fetch " + bytes(message))
        process = self.start(command("mail_search", self.top, "--commands", script))
        self.assertTrue(select.select([process.stdout], [], [], PATIENCE)[0])
        process.send_signal(signal.SIGINT)
        self.assert_interrupted(process)


class FailedAccepts(FolderTest):
    def assert_logged(self, server: "subprocess.Popen[bytes]") -> None:
        server.kill()
        self.assertIn(b"cannot accept", server.communicate(timeout=PATIENCE)[1])

    def test_each_server_goes_on(self) -> None:
        echoes: List[List[object]]
        cases: List[Tuple[List[object], bytes, bytes]]
        echoes = [["quern-echo", "--port", 0], ["callbacks", 0, 1000],
                  ["tcp_proxy", "--port", 0, "--target-port", self.start_echo()[1]]]
        cases = [(case, b"hi", b"hi") for case in echoes]
        cases += [(["mixed_server", 0], b"10\n", b"4\n"), (["replica", "a", 0], b"", b"a")]
        if HAS_HTTP:
            cases.append((["http_server", "--root", self.top, "--port", 0],
                          b"GET / HTTP/1.0\r\n\r\n", b"HTTP/1.1 404"))
        for case, request, reply in cases:
            with self.subTest(case):
                server = self.start_failing(command(*case))
                client = self.connect(self.listening(server)[1])
                client.sendall(request)
                self.assertEqual(receive(client, len(reply)), reply)
                self.assert_logged(server)

    def test_the_smallest_servers_go_on(self) -> None:
        def is_listening() -> bool:
            self.assertIsNone(server.poll())
            with socket.socket() as probe:
                return probe.connect_ex((HOST, port)) == 0

        for name in "fiber_echo", "echo_server":
            port = self.reserve_port()
            server = self.start_failing(command(name, port), QUERN_TEST_PORT=str(port))
            wait_until(is_listening)
            client = self.connect(port)
            client.sendall(b"hi")
            self.assertEqual(receive(client, 2), b"hi")

    def test_broadcast_goes_on(self) -> None:
        server = self.start_failing(command("broadcast", 0, 0))
        publisher, subscriber = (self.connect(self.listening(server)[1]) for _ in range(2))
        wait_until(lambda: publisher.send(b"!") and select.select([subscriber], [], [], 0)[0])
        self.assertEqual(subscriber.recv(1), b"!")
        self.assert_logged(server)


class FewDescriptors(FolderTest):
    def test_mail_search_reads_every_message(self) -> None:
        paths = [self.write(f".{number % 150}/cur/{number}", b"\nneedle") for number in range(900)]
        for limit, flag in (128, "--latency=2"), (128, "--depth=4096"), (48, "--latency=0"):
            result = run(with_limit(f"-n {limit}",
                                    command("mail_search", self.top, "--body", "needle", flag)))
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            self.assertEqual(result.stdout.splitlines(), sorted(map(str, paths)))

    def test_uv_bridge_counts_every_file(self) -> None:
        paths = [self.write(str(number), b"a\nb\n") for number in range(500)]
        result = run(with_limit("-n 128", command("uv_bridge", *paths)))
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertEqual(result.stdout.splitlines()[-1], "1000 in all")

    def test_the_proxy_lets_clients_wait(self) -> None:
        proxy = self.start(with_limit("-n 64", command("tcp_proxy", "--port", 0, "--workers", 2,
                                                       "--target-port", self.start_echo()[1])))
        port = self.listening(proxy)[1]
        for client in [self.connect(port) for _ in range(100)]:
            client.sendall(b"hi")
            self.assertEqual(receive(client, 2), b"hi")
            client.close()
        for client in [self.connect(port) for _ in range(100)]:
            client.sendall(b"hi")
        self.stop(proxy)

    def test_the_http_cache_leaves_descriptors_for_requests(self) -> None:
        if not HAS_HTTP:
            self.skipTest("http_server is not built")
        for number in range(200):
            self.write(str(number), bytes(17000))
        server = self.start(with_limit("-n 64", command("http_server", "--root", self.top,
                                                        "--port", 0, "--workers", 2)))
        port = self.listening(server)[1]
        for number in range(200):
            with self.connect(port) as client:
                client.sendall(b"HEAD /%d HTTP/1.0\r\n\r\n" % number)
                self.assertRegex(receive(client, 1000), rb"\AHTTP/1.1 200")
        self.stop(server)
