"""Starting the built programs and talking to them. CTest sets the QUERN_TEST_ variables."""

import contextlib
import os
import random
import re
import resource
import select
import signal
import socket
import subprocess
import time
import unittest
from pathlib import Path

# Seconds. Every wait is for an event, so only a failing test takes this long.
PATIENCE = 120

HOST = "127.0.0.1"
SOURCE = Path(__file__).resolve().parents[2]
BACKENDS = os.environ["QUERN_TEST_BACKENDS"].split("|")
WINDOWS = os.environ["QUERN_TEST_SUFFIX"] == ".exe"
# Windows has no SIGTERM. Wine turns SIGINT into Ctrl+C.
STOP_SIGNAL = signal.SIGINT if WINDOWS else signal.SIGTERM
LISTENING = re.compile(r"listening on (\S+):(\d+) \((\w+), (\d+) workers\)\r?\n")


def except_on_windows(reason):
    return unittest.skipIf(WINDOWS, reason)


def command(program, *arguments):
    emulator = filter(None, os.environ["QUERN_TEST_EMULATOR"].split("|"))
    path = Path(os.environ["QUERN_TEST_BIN"], program + os.environ["QUERN_TEST_SUFFIX"])
    return [*emulator, str(path), *map(str, arguments)]


def with_limit(options, words):
    """The command `words`, run after `ulimit OPTIONS`."""
    return ["sh", "-c", f'ulimit {options} && exec "$@"', "sh", *words]


def run(words):
    return subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE, check=False)


def random_bytes(size, seed=1):
    return random.Random(seed).getrandbits(8 * size).to_bytes(size, "little")


def receive(client, size):
    """Returns `size` bytes, or fewer if the stream ends."""
    data = bytearray()
    while len(data) < size and (piece := client.recv(size - len(data))):
        data += piece
    return bytes(data)


def send_until_held_back(client, block):
    """Sends `block` over and over until the peer seems to take no more. Returns how much went.

    No send may wait: a socket that has just seemed writable can refuse, and then for good."""
    sent = 0
    client.setblocking(False)
    while select.select([], [client], [], 0.1)[1]:
        with contextlib.suppress(BlockingIOError):
            sent += client.send(block[sent % len(block):])
        assert sent < 256 << 20, "the peer buffers far more than the kernel does"
    client.settimeout(PATIENCE)
    return sent


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the awaited condition never held"
        time.sleep(0.01)


class ProgramTest(unittest.TestCase):
    def start(self, words, **options):
        """Starts a process that will not outlive the test."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen(words, bufsize=0, **options)
        self.addCleanup(self._reap, process)
        return process

    @staticmethod
    def _reap(process):
        if process.returncode is None:
            process.kill()
            # A sanitizer's report may be why the test failed.
            print((process.communicate()[1] or b"").decode(errors="replace"), end="")

    def listening(self, server):
        """Reads one `listening on` line: its host, port, backend and number of workers."""
        self.assertTrue(select.select([server.stdout], [], [], PATIENCE)[0], "no listening line")
        line = server.stdout.readline().decode()
        self.assertRegex(line, LISTENING)
        host, port, backend, workers = LISTENING.fullmatch(line).groups()
        return host, int(port), backend, int(workers)

    def start_echo(self, *arguments):
        server = self.start(command("quern-echo", "--port", 0, *arguments))
        return server, self.listening(server)[1]

    def stop(self, server, number=STOP_SIGNAL):
        """Checks that it ends cleanly, which under a sanitizer also means no leak and no race."""
        server.send_signal(number)
        output, errors = server.communicate(timeout=PATIENCE)
        self.assertEqual(errors.decode(errors="replace"), "")
        self.assertEqual((server.returncode, output), (0, b""))

    def new_socket(self):
        made = socket.socket()
        self.addCleanup(made.close)
        made.settimeout(PATIENCE)
        return made

    def connect(self, port, receive_buffer=None):
        client = self.new_socket()
        if receive_buffer:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.connect((HOST, port))
        return client

    def reserve_port(self):
        """A port that refuses connections, and that no other test is given meanwhile."""
        holder = self.new_socket()
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        return holder.getsockname()[1]

    def listen(self):
        listener = self.new_socket()
        listener.bind((HOST, 0))
        listener.listen(128)
        return listener, listener.getsockname()[1]

    def need_descriptors(self, count):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if hard != resource.RLIM_INFINITY and hard < count:
            self.fail(f"this test needs {count} open files, but the hard limit is {hard}")
        resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))

    def assert_fails(self, words, status, message):
        """It prints nothing but one line, which names the program and matches `message`."""
        result = run(words)
        self.assertRegex(result.stderr, rf"(?i)\A[\w-]+: [^\n]*({message})[^\n]*\n\Z")
        self.assertEqual((result.returncode, result.stdout), (status, ""))
