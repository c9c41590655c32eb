"""Named pipes between processes of the layer."""

from __future__ import annotations

import os
import random
import socket
import struct
import subprocess

from support import PATIENCE, ProgramTest, command


class Pipes(ProgramTest):
    def setUp(self) -> None:
        self.stem = f"quern-test-{os.getpid()}"
        self.name = "\\\\.\\pipe\\" + self.stem
        self.server = self.serve()

    def tearDown(self) -> None:
        self.output_of("quit")
        self.assertEqual(self.server.wait(PATIENCE), 0)
        self.assertFalse(os.path.exists(self.path()))

    def serve(self) -> subprocess.Popen[bytes]:
        server: subprocess.Popen[bytes] = self.start(command("pipe_program", self.name))
        assert server.stdout
        self.assertEqual(server.stdout.readline(), b"ready\n")
        return server

    def output_of(self, *text: str) -> bytes:
        words = command("pipe_program", self.name, *text)
        return subprocess.run(words, stdout=subprocess.PIPE, timeout=PATIENCE).stdout

    def path(self) -> str:
        value = 0xCBF29CE484222325
        for byte in self.stem.encode():
            value = (value ^ byte) * 0x100000001B3 % 2**64
        return f"/tmp/quern-iocp-{os.geteuid()}/{(value ^ value >> 62) % 2**62:016x}"

    def test_a_name_belongs_to_one_process_until_that_dies(self) -> None:
        self.assertEqual(self.output_of("hello"), b"hello\n")
        self.assertEqual(self.output_of(), b"error 5\n")
        self.server.kill()
        self.server.wait(PATIENCE)
        self.assertEqual(self.output_of("hello"), b"error 2\n")
        self.server = self.serve()
        self.assertEqual(self.output_of("again"), b"again\n")

    def test_a_server_outlasts_clients_that_send_nonsense(self) -> None:
        generator = random.Random(1)
        for _ in range(200):
            data = struct.pack("3I", generator.choice([0, 0, 0, 1, 9]), 3, 0)
            for _ in range(generator.randrange(6)):
                size = generator.randrange(300)
                data += struct.pack("2I", generator.choice([0, 0, 0, 1, 2, 3, 9]), size)
                data += bytes(generator.choice([size, size, 0, 3]))
            with socket.socket(socket.AF_UNIX) as client:
                client.settimeout(PATIENCE)
                client.connect(self.path())
                client.sendall(data[:generator.randrange(len(data) * 2)])
                client.shutdown(socket.SHUT_WR)
                try:
                    while client.recv(4096):
                        pass
                except ConnectionResetError:
                    pass
        self.assertEqual(self.output_of("alive"), b"alive\n")
