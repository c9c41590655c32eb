"""Win32 programs, run the same way on the layer and on Windows."""

import select
import signal

import test_echo
from support import PATIENCE, ProgramTest, command, except_on_windows, receive, with_limit


class Server(test_echo.EchoBehaviour, ProgramTest):
    def setUp(self):
        self.server = self.start(command("iocp_server", 0))
        self.port = self.listening(self.server)[1]

    def test_refuses_a_bad_or_busy_port(self):
        for arguments in ([], [""], ["http"], ["80x"], ["-1"], ["65536"], ["0", "0"]):
            self.assert_fails(command("iocp_server", *arguments), 2, "give one port")
        self.assert_fails(command("iocp_server", self.port), 1, "cannot listen")

    @except_on_windows("Windows has no limit of open files")
    def test_recovers_when_descriptors_come_free(self):
        server = self.start(with_limit("-n 100", command("iocp_server", 0)))
        port = self.listening(server)[1]
        clients = [self.connect(port) for _ in range(120)]
        for client in clients:
            client.sendall(b"!")
        for client in clients:
            self.assertEqual(receive(client, 1), b"!")
            client.close()
        self.stop(server)


class Console(ProgramTest):
    def expect(self, program, *lines):
        for line in lines:
            self.assertTrue(select.select([program.stdout], [], [], PATIENCE)[0], f"no '{line}'")
            self.assertEqual(program.stdout.readline().decode().rstrip(), line)

    def test_handlers_run_newest_first_and_an_unhandled_event_ends_the_program(self):
        program = self.start(command("console_program"))
        self.expect(program, "ready")
        program.send_signal(signal.SIGINT)
        self.expect(program, "newest 0", "middle 0")
        program.send_signal(signal.SIGINT)
        self.expect(program, "newest 0", "middle 0", "oldest 0")
        self.assertEqual(program.communicate(timeout=PATIENCE), (b"", b""))
