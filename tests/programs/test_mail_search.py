"""The mail_search example, on Maildirs and on a Redis server of the test's own."""

import os
import random
import re
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import HOST, PATIENCE, ProgramTest, command, wait_until

NEEDLE = b"needle in the stack"
# The default byte limit, which a message must exceed to come in pieces, and the size of those.
LIMIT, PIECE = 16 << 20, 4 << 20
# The server and its checker are one program, which acts by the name that it is called by. Debian's
# redis-tools has only the checker's name, and unlike redis-server it starts no service.
REDIS = shutil.which("redis-check-rdb") or shutil.which("redis-server")

SAMPLES = {
    "cur/1.plain:2,S": b"Subject: hello\n\na " + NEEDLE + b"\n",
    "cur/2 café au lait": b"SUBJECT: Quarterly\r\n\treport\r\n\r\n" + NEEDLE + " é".encode(),
    "cur/3.empty": b"",
    "cur/4.header only": b"X-Note: " + NEEDLE + b"\nSubject: quarterly report",
    "new/5.no header": b"\r\nneedle in the needle in the stack",
    "new/6.two fields": b"A: quarterly\nreport: b\n\nSubject: quarterly report\nneedle in the\n",
    ".Sent Items/cur/7": b"X: " + b"long " * 5000 + b"\nsubject: quarterly\n report\n\nnothing\n",
    ".Listes.Été/new/8": b"To: x\n\n" + b"n" * 3000 + NEEDLE,
}
IN_BODY = [".Listes.Été/new/8", "cur/1.plain:2,S", "cur/2 café au lait", "new/5.no header"]
IN_HEADER = [".Sent Items/cur/7", "cur/2 café au lait", "cur/4.header only"]


def lines(names):
    return b"".join(os.fsencode(name) + b"\n" for name in names)


class MailTest(ProgramTest):
    def folder(self):
        # Memory is much the faster place for many small files.
        memory = Path("/dev/shm")
        roomy = os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > 1 << 29
        made = tempfile.TemporaryDirectory(prefix="quern mail ", dir=memory if roomy else None)
        self.addCleanup(made.cleanup)
        return Path(made.name)

    def maildir(self, messages):
        top = self.folder()
        for parent in {os.path.dirname(name) for name in messages}:
            (top / parent).mkdir(parents=True, exist_ok=True)
        for name, content in messages.items():
            with open(f"{top}/{name}", "wb") as file:
                file.write(content)
        return top

    def attempt(self, *arguments, script=None):
        return subprocess.run(command("mail_search", *arguments), input=script, check=False,
                              capture_output=True, timeout=PATIENCE)

    def search(self, *arguments, script=None):
        result = self.attempt(*arguments, script=script)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return result.stdout

    def check_samples(self, store, prefix):
        for flags in ([], ["--depth", 1], ["--bytes", 97], ["--latency", 1]):
            with self.subTest(flags):
                self.assertEqual(self.search(store, "--body", NEEDLE.decode(), *flags),
                                 lines(prefix + name for name in IN_BODY))
                self.assertEqual(self.search(store, "--header", "Subject: quarterly report", *flags),
                                 lines(prefix + name for name in IN_HEADER))

    def check_pipeline(self, store, prefix):
        fetched = "cur/2 café au lait"
        script = (f"\ufeffsearch body {NEEDLE.decode()}\r\nFETCH {prefix}{fetched}\r\n\r\n"
                  f"fetch {prefix}gone\nstatus\nsearch header X-Note\nstatus")
        result = self.attempt(store, "--commands", "-", "--latency", 1, script=script.encode())
        self.assertEqual(result.stderr.decode(),
                         f"mail_search: {prefix}gone: no such file or directory\n")
        self.assertEqual(result.returncode, 1)
        before, first, between, second, after = re.split(rb"status: (.*)\n", result.stdout)
        self.assertEqual(before, lines(prefix + name for name in IN_BODY) + SAMPLES[fetched])
        self.assertEqual((between, after), (lines([prefix + "cur/4.header only"]), b""))
        # But for the barrier, the second search's reads would be counted. An empty message needs
        # none where its size is known.
        self.assertRegex(first, rb"^messages=8 searched=8 matched=4 fetched=1 failed=1 reads=[89] ")
        self.assertRegex(second, rb"^messages=8 searched=16 matched=5 ")


class Maildir(MailTest):
    def test_it_finds_bodies_and_headers_as_they_are_really_saved(self):
        ignored = {name: b"\n" + NEEDLE for name in ("tmp/9", "cur/.hidden", "dovecot.index")}
        top = self.maildir({**SAMPLES, **ignored})
        self.check_samples(top, f"{top}/")
        self.assertEqual(self.search(f"{top}/", "--text", "é"), lines([top / "cur/2 café au lait"]))

    def test_commands_share_a_window_and_an_error_stays_with_its_own(self):
        top = self.maildir(SAMPLES)
        self.check_pipeline(top, f"{top}/")

    def test_the_status_of_a_mailbox_is_read_from_its_index(self):
        top = self.maildir({**SAMPLES, "cur/.hidden": b"", "tmp/9": b"", "cur/S:2,F": b""})
        script = ("status inbox\r\nSTATUS  Sent Items \nstatus gone\nstatus Listes/Été\n"
                  "status ..\nstatus /\nstatus .Listes.Été\nsearch header X-Note\n").encode()
        for flags in ([], ["--bytes", 9], ["--depth", 1, "--latency", 1]):
            result = self.attempt(top, "--commands", "-", *flags, script=script)
            self.assertEqual(result.stdout.decode().splitlines(), [
                "status inbox: messages=7 unseen=6 recent=2",
                "status Sent Items: messages=1 unseen=1 recent=0",
                "status Listes/Été: messages=1 unseen=1 recent=1",
                "status .Listes.Été: messages=1 unseen=1 recent=1",
                f"{top}/cur/4.header only"])
            self.assertEqual(result.stderr.decode().splitlines(), [
                "mail_search: gone: no such file or directory",
                "mail_search: ..: invalid argument", "mail_search: /: invalid argument"])
            self.assertEqual(result.returncode, 1)

    def test_the_statuses_of_many_mailboxes_overlap_and_come_in_order(self):
        # One at a time, their opens and reads would outlast PATIENCE.
        sizes = {f"box{number}": 1 + number % 7 for number in range(200)}
        top = self.maildir({f".{name}/cur/{message}:2,S": b""
                            for name, size in sizes.items() for message in range(size)})
        self.assertEqual(self.search(top, "--commands", "-", "--latency", 400, "--depth", 200,
                                     script=lines(f"status {name}" for name in sizes)),
                         lines(f"status {name}: messages={size} unseen=0 recent=0"
                               for name, size in sizes.items()))

    def test_a_match_is_found_wherever_the_pieces_are_cut(self):
        top = self.maildir({f"cur/{gap:03}": b"A: b\r\n\r\n" + b"x" * gap + NEEDLE + b"y" * 300
                            for gap in range(130)})
        self.assertEqual(self.search(top, "--body", NEEDLE.decode(), "--bytes", 256),
                         lines(sorted(top.glob("cur/*"))))

    def test_mistakes_are_named(self):
        top = self.folder()
        for arguments, status, message in (
            ([top, "--body", "x"], 1, "not a Maildir"),
            ([top / "missing", "--body", "x"], 1, "missing.*no such file"),
            ([top], 2, "exactly one of"),
            ([top, "--body", "x", "--header", "y"], 2, "exactly one of"),
            ([top, "--body", "x", "--body", "y"], 2, "only once"),
            ([top, "--commands", __file__], 2, "line 1: expected"),
        ):
            self.assert_fails(command("mail_search", *arguments), status, message)

    def test_no_part_of_a_command_is_dropped(self):
        top = self.maildir(SAMPLES)
        longest = b"search body ".ljust(8192, b"x")
        self.assertEqual(self.search(top, "--commands", "-", script=longest + b"\r\n"), b"")
        for line, cause in ((b"search body a\0b", b"NUL"), (b"search body a\rb", b"carriage return"),
                            (b"\0status", b"NUL"), (longest + b"x", b"8192")):
            result = self.attempt(top, "--commands", "-", script=b"status\n" + line + b"\n")
            self.assertRegex(result.stderr, rb"\Amail_search: line 2: .*" + cause)
            self.assertEqual((result.returncode, result.stdout), (2, b""))

    def test_a_stop_signal_ends_a_search_with_a_failure(self):
        process = self.start(command("mail_search", self.maildir(SAMPLES), "--commands", "-",
                                     "--latency", 60000), stdin=subprocess.PIPE)
        process.stdin.write(b"status\nsearch body x\n")
        process.stdin.close()
        process.stdin = None
        self.assertTrue(select.select([process.stdout], [], [], PATIENCE)[0])
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.communicate(timeout=PATIENCE)[1], b"mail_search: interrupted\n")
        self.assertEqual(process.returncode, 1)


class LargeMaildir(MailTest):
    def test_it_agrees_with_grep_on_20000_messages(self):
        chance = random.Random(7)
        words = [b"needle", b"in", b"the", b"stack", b"hay", b"straw\n", "blé".encode()]
        text = b" ".join(chance.choices(words, k=200000))
        messages = {}
        for number in range(20000):
            start = chance.randrange(len(text))
            content = b"Subject: number %d\n\n" % number + text[start:start + chance.randrange(1500)]
            if number % 3 == 0:
                content = content.replace(b"\n", b"\r\n")
            folder = chance.choice(["cur", "cur", "new", ".Archive.2026/cur", ".Envoyés/new"])
            messages[f"{folder}/{number}.M1P2.hôte name:2,S"] = content if number % 97 else b""
        for name, at, middle in (("across", 2 * PIECE - 7, NEEDLE), ("end", LIMIT + 99, NEEDLE),
                                 ("none", PIECE - 7, NEEDLE[:-1])):
            messages[f"cur/large {name}"] = (b"\n".ljust(at, b"x") + middle).ljust(LIMIT + 1, b"x")
        top = self.maildir(messages)
        for flags in (["--body", NEEDLE.decode()], ["--header", "number 199", "--depth", 10]):
            expected = subprocess.run(["grep", "-rlF", flags[1], top], capture_output=True,
                                      env={**os.environ, "LC_ALL": "C"}, check=True,
                                      timeout=PATIENCE).stdout.splitlines()
            self.assertTrue(100 < len(expected) < 10000)
            self.assertTrue(self.search(top, *flags).splitlines() == sorted(expected))


@unittest.skipUnless(REDIS, "Redis is not installed")
class Redis(MailTest):
    def start_redis(self, messages):
        port = self.reserve_port()
        server = self.start(["redis-server", "--bind", HOST, "--port", str(port), "--save", "",
                             "--dir", self.folder()], executable=REDIS, stdout=subprocess.DEVNULL)

        def is_listening():
            self.assertIsNone(server.poll())
            with socket.socket() as probe:
                return probe.connect_ex((HOST, port)) == 0

        wait_until(is_listening)
        words = [b"MSET"] + [word for name in messages for word in (name.encode(), messages[name])]
        client = self.connect(port)
        client.sendall(b"*%d\r\n" % len(words) +
                       b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words))
        with client.makefile("rb") as replies:
            self.assertEqual(replies.readline(), b"+OK\r\n")
        return server, f"redis://{HOST}:{port}"

    def test_it_gives_the_answers_of_a_maildir(self):
        messages = {f"mail:{name}": content for name, content in SAMPLES.items()}
        _, address = self.start_redis({**messages, "other": b"\n" + NEEDLE})
        self.check_samples(f"{address}/mail:", "mail:")
        self.check_pipeline(f"{address}/mail:", "mail:")
        result = self.attempt(address, "--commands", "-", script=b"status INBOX")
        self.assertEqual((result.returncode, result.stderr),
                         (1, b"mail_search: INBOX: not supported\n"))

    def test_a_key_that_cannot_be_asked_for_is_reported(self):
        _, address = self.start_redis({"a\0b": b"\n" + NEEDLE, "c": b"\n" + NEEDLE})
        result = self.attempt(address, "--body", "needle")
        self.assertIn(b"NUL", result.stderr)
        self.assertEqual((result.returncode, result.stdout), (1, b"c\n"))

    def test_a_server_that_dies_in_mid_search_is_a_clear_error(self):
        # The matches overfill the pipe, so the search cannot end before the test reads on.
        names = [f"{number:05}".ljust(200, "x") for number in range(6000)]
        server, address = self.start_redis({name: b"\n" + NEEDLE for name in names})
        process = self.start(command("mail_search", address, "--body", "needle"))
        self.assertTrue(select.select([process.stdout], [], [], PATIENCE)[0])
        server.kill()
        server.communicate(timeout=PATIENCE)
        output, errors = process.communicate(timeout=PATIENCE)
        self.assertRegex(errors.decode(),
                         rf"\Amail_search: lost the connection to Redis at {HOST}:\d+: .+\n\Z")
        self.assertEqual(process.returncode, 1)
        self.assertTrue(lines(names).startswith(output) and output != lines(names))

    def test_a_server_that_is_not_there_is_named(self):
        for address, message in ((f"{HOST}:{self.reserve_port()}", "cannot connect.*refused"),
                                 (HOST, "expected redis://HOST:PORT")):
            self.assert_fails(command("mail_search", f"redis://{address}", "--body", "x"), 1, message)
