"""The kv_server example, over its protocol and through Redis's own tools."""

from __future__ import annotations

import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from support import (PATIENCE, ProgramTest, command, except_on_windows, random_bytes, receive, run,
                     wait_until, with_limit)
from test_tls import TlsTest

MIB = 1 << 20


def encode(*words: object) -> bytes:
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(p), p) for p in parts)


class Client:
    """A status or an error is a str, with its sign; a bulk string is bytes."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.input = connection.makefile("rb")

    def read(self) -> object:
        line = self.input.readline()
        if not line:
            raise EOFError
        if line[:1] in b"+-":
            return line.decode().rstrip()
        number = int(line[1:])
        if line[:1] == b":":
            return number
        if number < 0:
            return None
        if line[:1] == b"*":
            return [self.read() for _ in range(number)]
        return self.input.read(number + 2)[:-2]

    def ask(self, *words: object) -> object:
        self.socket.sendall(encode(*words))
        return self.read()

    def block(self, *words: object) -> None:
        """Sends a command behind a PING, whose reply shows that the server has received it."""
        self.socket.sendall(b"PING\r\n" + encode(*words))
        assert self.read() == "+PONG"

    def close(self) -> None:
        self.input.close()
        self.socket.close()


class KvTest(ProgramTest):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.directory = Path(folder.name, "my data")
        self.log = self.directory / "kv.log"
        self.words = command("kv_server", "--port", 0, "--dir", self.directory)

    def launch(self, words: list[str] | None = None) -> Client:
        self.server = self.start(words or self.words)
        self.port = self.listening(self.server)[1]
        return self.client()

    def client(self, **options: int) -> Client:
        client = Client(self.connect(self.port, **options))
        self.clients = [*getattr(self, "clients", []), client]
        self.addCleanup(client.close)
        return client

    def finish(self) -> None:
        for client in self.clients:
            client.close()
        self.stop(self.server)

    def kill(self) -> str:
        self.server.kill()
        return self.server.communicate(timeout=PATIENCE)[1].decode()


class Protocol(KvTest):
    def test_commands_answer_as_redis_does(self) -> None:
        client = self.launch()
        wrong = "-WRONGTYPE Operation against a key holding the wrong kind of value"
        steps = [
            ("PING", "+PONG"), ("ping 'a b'", b"a b"), ("GET k", None), ("sEt k v", "+OK"),
            ("GET k", b"v"), ("INCR k", "-ERR value is not an integer or out of range"),
            ("INCR n", 1), ("EXPIRE n 9999999999", 1), ("INCR n", 2), ("EXPIRE none 5", 0),
            ("EXPIRE n 9223372036854775807", "-ERR invalid expire time"), ("EXPIRE n -1", 1),
            ("TTL n", -2), ("SET n 9223372036854775807 EX 1000", "+OK"),
            ("INCR n", "-ERR increment or decrement would overflow"), ("SET n ''", "+OK"),
            ("TTL n", -1), ("GET n", b""), ("RPUSH k x", wrong), ("BLPOP k 0", wrong),
            ("RPUSH l a b", 2), ("GET l", wrong), ("BLPOP none l 0", [b"l", b"a"]),
            ("DEL l k k none", 2), ("BLPOP l l 0.01", None), ("PUBLISH c m", 0),
            ("BLPOP l nan", "-ERR timeout is not a float or out of range"),
            ("GET", "-ERR wrong number of arguments for 'get' command"),
            ('"a\\r\\n+OK"', "-ERR unknown command 'a??+OK'"), ("QUIT", "+OK")]
        client.socket.sendall("".join(f"\r\n{line}\n" for line, _ in steps).encode())
        for line, reply in steps:
            self.assertEqual(client.read(), reply, line)
        self.assertRaises(EOFError, client.read)
        self.finish()

    def test_bad_input_gets_an_error_after_the_earlier_replies(self) -> None:
        self.launch()
        for request, cause in [
                (b"*x\r\n", "invalid length"), (b"*1\r\n$-1\r\n", "invalid length"),
                (b"*" + b"9" * 30, "invalid length"), (b"*1\r\n+a\r\n", "expected"),
                (b"*1\r\n$1\r\nabc", "does not end"), (b"*2000000\r\n", "arguments"),
                (b"*1\r\n$67108865\r\n" + bytes(MIB), "64 MiB"), (b"a" * 70000, "64 KiB"),
                (b'GET "a\r\n', "quotes"), (b"POST / HTTP/1.1\r\n\r\nDEL k\r\n", "HTTP")]:
            client = self.client()
            client.socket.sendall(b"SET k v\r\n" + request)
            self.assertEqual(client.read(), "+OK")
            self.assertRegex(client.read(), f"^-ERR Protocol error: .*{cause}")
            self.assertRaises(EOFError, client.read)
        self.finish()

    def test_a_client_may_write_everything_before_it_reads(self) -> None:
        client = self.launch([*self.words, "--no-log"])
        text = random_bytes(10000)
        client.socket.sendall(encode("ECHO", text) * 2000)
        client.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(sum(client.read() == text for _ in range(2000)), 2000)
        self.finish()
        self.assertFalse(self.directory.exists())

    def test_each_element_goes_to_one_waiter_and_none_to_one_that_left(self) -> None:
        pusher = self.launch()
        gone, waiters = self.client(), [self.client() for _ in range(3)]
        gone.block("BLPOP", "l", 0)
        for waiter in waiters:
            waiter.block("BLPOP", "other", "l", 0)
        gone.socket.sendall(b"PING\r\n")
        gone.socket.shutdown(socket.SHUT_WR)
        self.assertRaises(EOFError, gone.read)
        self.assertEqual(pusher.ask("RPUSH", "l", "a", "b", "c", "d"), 4)
        self.assertCountEqual([waiter.read()[1] for waiter in waiters], [b"a", b"b", b"c"])
        self.assertEqual(pusher.ask("BLPOP", "l", 0), [b"l", b"d"])
        self.finish()

    def test_a_subscriber_that_does_not_read_is_dropped_and_others_go_on(self) -> None:
        publisher = self.launch()
        reader, stalled = self.client(), self.client(receive_buffer=4096)
        for subscriber in reader, stalled:
            self.assertEqual(subscriber.ask("SUBSCRIBE", "c"), [b"subscribe", b"c", 1])
        self.assertRegex(reader.ask("GET", "k"), "^-ERR Can't execute 'get'")
        message, reached = random_bytes(MIB), []
        while 1 not in reached and len(reached) < 100:
            reached.append(publisher.ask("PUBLISH", "c", message))
            self.assertTrue(reader.read() == [b"message", b"c", message])
        self.assertEqual((reached[:32], reached[-1]), ([2] * 32, 1))
        self.assertRaises(ConnectionResetError, receive, stalled.socket, 100 * MIB)
        self.assertEqual(reader.ask("UNSUBSCRIBE"), [b"unsubscribe", b"c", 0])
        self.assertEqual(publisher.ask("PUBLISH", "c", "m"), 0)
        self.finish()


class Durability(KvTest):
    def test_acknowledged_writes_survive_a_kill_under_load(self) -> None:
        acknowledged = [0] * 4

        def count(client: Client, index: int) -> None:
            try:
                while True:
                    acknowledged[index] = client.ask("INCR", index)
            except (EOFError, OSError):
                pass

        self.launch()
        for _ in range(3):
            goal = sum(acknowledged) + 20
            threads = [threading.Thread(target=count, args=(self.client(), i)) for i in range(4)]
            for thread in threads:
                thread.start()
            wait_until(lambda: sum(acknowledged) >= goal)
            self.kill()
            for thread in threads:
                thread.join()
            client = self.launch()
            for index, least in enumerate(acknowledged):
                acknowledged[index] = int(client.ask("GET", index) or 0)
                self.assertIn(acknowledged[index], (least, least + 1))

    def test_the_largest_value_survives_and_the_log_shrinks_when_it_goes(self) -> None:
        value = random_bytes(MIB + 1) * 63 + bytes(MIB - 63)
        self.assertEqual(self.launch().ask("SET", "big", value), "+OK")
        self.kill()
        client = self.launch()
        self.assertTrue(client.ask("GET", "big") == value)
        self.assertEqual((client.ask("RPUSH", "l", "a", "b"), client.ask("DEL", "big")), (2, 1))
        wait_until(lambda: self.log.stat().st_size < 10000)
        self.finish()
        self.assertEqual(self.launch().ask("BLPOP", "l", 0), [b"l", b"a"])
        self.finish()

    def test_keys_expire_while_the_server_is_down(self) -> None:
        client = self.launch()
        client.ask("SET", "long", 1, "EX", 100000)
        client.ask("INCR", "long")
        client.ask("SET", "short", 1, "PX", 100)
        self.kill()
        time.sleep(0.2)
        client = self.launch()
        self.assertEqual((client.ask("GET", "short"), client.ask("GET", "long")), (None, b"2"))
        self.assertIn(client.ask("TTL", "long"), range(90000, 100001))
        self.finish()

    def test_a_torn_tail_is_cut_and_damage_is_left_alone(self) -> None:
        self.assertEqual(self.launch().ask("SET", "k", "the value"), "+OK")
        self.assert_fails(self.words, 1, "another server is using it")
        self.kill()
        whole = self.log.read_bytes()
        self.log.write_bytes(whole + whole[8192:-1])
        self.assertEqual(self.launch().ask("GET", "k"), b"the value")
        self.assertIn("torn tail of 34 bytes", self.kill())
        for spoiled in whole.replace(b"value", b"valve"), whole[:-1], b"notes\n", b"":
            self.log.write_bytes(spoiled)
            self.assert_fails(self.words, 1, r"kv\.log is damaged at byte \d+")
            self.assertEqual(self.log.read_bytes(), spoiled)

    @except_on_windows("it has no limit on a file's size")
    def test_a_failed_write_is_refused_and_stops_the_server(self) -> None:
        client = self.launch(with_limit("-f 100", self.words))
        self.assertEqual(client.ask("SET", "k", "kept"), "+OK")
        self.assertRegex(client.ask("SET", "k", bytes(200000)), "(?i)^-ERR cannot write.*too large")
        client.close()
        errors = self.server.communicate(timeout=PATIENCE)[1].decode()
        self.assertRegex(errors, r"(?i)\Akv_server: cannot write .*kv\.log: file too large\n\Z")
        self.assertEqual(self.server.returncode, 1)
        self.assertEqual(self.launch().ask("GET", "k"), b"kept")
        self.finish()

    def test_a_bad_command_line_names_the_cause(self) -> None:
        self.assert_fails(command("kv_server", "--port", 0), 2, "--dir")
        self.assert_fails(command("kv_server", "--port", self.listen()[1], "--no-log"), 1, "listen")
        self.assert_fails(command("kv_server", "--port", 0, "--dir", self.directory / "a" / "b"), 1,
                          "no such file")


class RedisTools(KvTest):
    def test_redis_cli_and_redis_benchmark_drive_it(self) -> None:
        client = self.launch()
        cli = ["redis-cli", "-p", str(self.port)]
        result = run(["redis-benchmark", *cli[1:], "-n", "640", "-c", "8", "-P", "16", "--csv",
                      "-t", "ping,set,get,incr,rpush"])
        self.assertEqual((result.returncode, len(result.stdout.splitlines())), (0, 7), result)
        self.assertGreaterEqual(int(run([*cli, "GET", "counter:__rand_int__"]).stdout), 640)
        piped = subprocess.run([*cli, "--pipe"], input=b"INCR n\r\n" * 500, capture_output=True,
                               timeout=PATIENCE, check=True)
        self.assertIn(b"errors: 0, replies: 500", piped.stdout)
        self.assertEqual(client.ask("GET", "n"), b"500")
        self.finish()


class Tls(KvTest, TlsTest):
    def test_redis_cli_and_redis_benchmark_drive_it_over_tls(self) -> None:
        server, port = self.serve("kv_server", "--dir", self.directory)
        flags = ["-p", str(port), "--tls", "--cacert", self.certificate]
        result = run(["redis-benchmark", *flags, "-n", "200", "-c", "8", "-t", "incr", "--csv"])
        self.assertEqual(result.returncode, 0, result)
        self.assertEqual(run(["redis-cli", *flags, "GET", "counter:__rand_int__"]).stdout, "200\n")
        waiter = self.start(["redis-cli", *flags, "BLPOP", "l", "0"])
        client, value = Client(self.connect_securely(port)), b"x" * MIB
        self.assertEqual(client.ask("RPUSH", "l", value), 1)
        self.assertTrue(waiter.communicate(timeout=PATIENCE)[0] == b"l\n" + value + b"\n")
        client.close()
        self.stop(server)
