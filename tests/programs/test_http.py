"""The http_server example."""

import email.utils
import os
import random
import select
import signal
import socket
import tempfile
import threading
import time
from collections import namedtuple
from pathlib import Path

from support import HOST, ProgramTest, command, random_bytes, run, wait_until

Reply = namedtuple("Reply", "status headers body")

# Either side of the largest file that is kept in memory, and more than a socket holds.
SIZES = [0, 1, 16383, 16384, 16385, 300_000, (5 << 20) + 1]
CONTENTS = {size: random_bytes(size + 1, size)[:size] for size in SIZES}
FOREVER = 86400


def request(target, method="GET", extra=""):
    return f"{method} {target} HTTP/1.1\r\nHost: test\r\n{extra}\r\n".encode()


def let_settle():
    """The server does not cache a file that has only just changed."""
    time.sleep(0.03)


class Client:
    def __init__(self, test, port, **options):
        self.socket = test.connect(port, **options)
        self.stream = self.socket.makefile("rb")
        test.addCleanup(self.stream.close)

    def read(self, head_only=False):
        version, status, _ = self.stream.readline().split(b" ", 2)
        assert version == b"HTTP/1.1", version
        headers = {}
        while (line := self.stream.readline()) != b"\r\n":
            name, value = line.decode("ascii").rstrip("\r\n").split(": ", 1)
            headers[name] = value
        body = b"" if head_only else self.stream.read(int(headers["Content-Length"]))
        return Reply(int(status), headers, body)

    def ask(self, message):
        self.socket.sendall(message)
        return self.read(message.startswith(b"HEAD"))

    def has_ended(self):
        return self.stream.read(1) == b""


class HttpTest(ProgramTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.outside = Path(folder.name)
        self.root = self.outside / "web root"
        self.write("a.txt", b"alpha")
        self.server = None
        self.serve()

    def tearDown(self):
        if self.server.returncode is None:
            self.stop(self.server)

    def serve(self, idle=FOREVER, header=FOREVER, prefix=()):
        if self.server:
            self.stop(self.server)
        flags = ["--workers", 2, "--idle-time", idle, "--header-time", header]
        words = command("http_server", "--root", self.root, "--port", 0, *flags)
        self.server = self.start([*prefix, *words])
        self.port = self.listening(self.server)[1]

    def write(self, name, data):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def write_sizes(self):
        for size, data in CONTENTS.items():
            self.write(str(size), data)
        let_settle()

    def write_huge(self):
        """It is sparse, and more than the kernel's buffers hold."""
        path = self.write("huge", b"")
        os.truncate(path, 5 << 30)
        return path

    def client(self, **options):
        return Client(self, self.port, **options)

    def get(self, target):
        return self.client().ask(request(target))

    def assert_statuses(self, status, *targets):
        self.assertEqual({t: self.get(t).status for t in targets}, dict.fromkeys(targets, status))


class Transfers(HttpTest):
    def test_curl_gets_each_size_directly_and_through_the_proxy(self):
        self.write_sizes()
        proxy = self.start(command("tcp_proxy", "--port", 0, "--target-port", self.port))
        for port in self.port, self.listening(proxy)[1]:
            words = ["curl", "-q", "-sSf", "--noproxy", "*", "-w", "%{num_connects}"]
            for size in SIZES:
                words += [f"http://{HOST}:{port}/{size}", "-o", self.outside / f"{port}-{size}"]
            result = run(words)
            self.assertEqual((result.stderr, result.stdout), ("", "1".ljust(len(SIZES), "0")))
            for size, data in CONTENTS.items():
                self.assertTrue((self.outside / f"{port}-{size}").read_bytes() == data, size)
        self.stop(proxy)

    def test_pipelined_requests_are_answered_in_order_even_after_a_half_close(self):
        self.write_sizes()
        chance = random.Random(1)
        names = [*SIZES[:-1], "missing"]
        asked = [(chance.choice(names), chance.choice(["GET", "HEAD"])) for _ in range(300)]
        client = self.client()
        client.socket.sendall(b"".join(request(f"/{name}", method) for name, method in asked))
        client.socket.shutdown(socket.SHUT_WR)
        for name, method in asked:
            reply = client.read(method == "HEAD")
            self.assertEqual(reply.status, 404 if name == "missing" else 200)
            if name != "missing":
                self.assertEqual(reply.headers["Content-Length"], str(name))
                self.assertTrue(method == "HEAD" or reply.body == CONTENTS[name])
        self.assertTrue(client.has_ended())

    def test_changed_files_are_served_fresh(self):
        client = self.client()
        for size in 10, 50_000:
            path = self.write("page", b"0" * size)

            def replace(data, path=path):
                self.write("new", data).replace(path)

            def keep_times(data, path=path):
                before = path.stat()
                path.write_bytes(data)
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

            changes = [path.write_bytes, replace, keep_times] * 2
            for number, change in enumerate(changes):
                let_settle()
                client.ask(request("/page"))
                data = b"%d" % (number + 1) * (size if number < 3 else size - number)
                change(data)
                self.assertTrue(client.ask(request("/page")).body == data, (size, number))
            let_settle()
            client.ask(request("/page"))
            path.unlink()
            self.assertEqual(client.ask(request("/page")).status, 404)

    def test_a_file_that_shrinks_while_it_is_sent_resets_the_client(self):
        path = self.write_huge()
        client = self.client()
        client.socket.sendall(request("/huge"))
        self.assertEqual(client.read(head_only=True).headers["Content-Length"], str(5 << 30))
        os.truncate(path, 0)
        self.assertRaises(ConnectionResetError, client.stream.read)

    def test_a_client_that_stops_reading_is_dropped(self):
        self.write_huge()
        self.serve(idle=0.2)
        watcher = select.poll()
        client = self.client()
        client.socket.sendall(request("/huge"))
        watcher.register(client.socket, select.POLLHUP)
        wait_until(lambda: watcher.poll(0))

    def test_clients_that_leave_or_stall_harm_neither_others_nor_the_shutdown(self):
        self.write_huge()
        let_settle()
        clients = [self.client() for _ in range(8)]
        for client in clients:
            client.socket.sendall(request("/huge") * 2)
            client.read(head_only=True)
        for client in clients[:4]:
            client.stream.close()
            client.socket.close()
        self.client().socket.sendall(b"GET /a")
        self.assertEqual(self.get("/a.txt").body, b"alpha")
        self.stop(self.server, signal.SIGINT)


class Protocol(HttpTest):
    def test_headers_describe_the_file(self):
        reply = self.get("/a.txt?x=../%zz")
        self.assertIsNotNone(email.utils.parsedate(reply.headers.pop("Date")))
        headers = {"Content-Type": "text/plain; charset=utf-8", "Content-Length": "5"}
        self.assertEqual(reply, (200, headers, b"alpha"))

    def test_content_types_ignore_case(self):
        types = {"a.HTML": "text/html", "b.JpG": "image/jpeg", "c.tar.gz": "application/gzip"}
        types.update(dict.fromkeys(["d", "e.htmlish", "f.css/g"], "application/octet-stream"))
        for name, expected in types.items():
            self.write(name, b"")
            self.assertEqual(self.get(f"/{name}").headers["Content-Type"].split(";")[0], expected)

    def test_names_are_decoded_once(self):
        for name, target in [
            ("two words", "/two%20words"),
            ("café", "/caf%C3%a9"),
            ("naïve", "/naïve"),
            ("a+b?#", "/a+b%3F%23"),
            ("%2e%2e", "/%252e%252e"),
            ("d/..x", "//d/.//..x"),
            ("whole", "http://test/whole"),
            ("index.html", "http://test"),
        ]:
            self.write(name, name.encode())
            self.assertEqual(self.get(target).body, name.encode())

    def test_a_folder_gives_its_index_or_a_redirect(self):
        self.write("docs/index.html", b"index")
        self.write("é \r\nX: y/index.html/file", b"")
        self.assertEqual(self.get("/docs/?query").body, b"index")
        for target, location in [
            ("/docs", "/docs/"),
            ("//docs?a=%20&b=<é>", "/docs/?a=%20&b=%3C%C3%A9%3E"),
            ("/é%20%0d%0aX:%20y", "/%C3%A9%20%0D%0AX%3A%20y/"),
        ]:
            reply = self.get(target)
            self.assertEqual((reply.status, reply.headers["Location"]), (301, location))
        self.assert_statuses(404, "/", "/a.txt/", "/é%20%0d%0aX:%20y/", "/none", "/" + "n" * 5000)
        self.assert_statuses(414, "/docs?" + "<" * 8000)

    def test_no_path_leads_outside_the_root(self):
        (self.outside / "secret").write_text("secret")
        self.write("../web root2/secret", b"secret")
        self.write("d/file", b"")
        links = {"out": "../secret", "up": "..", "twin": "../web root2", "in": "a.txt", "o": "o"}
        for name, destination in links.items():
            (self.root / name).symlink_to(destination)
        os.mkfifo(self.root / "pipe")
        self.assert_statuses(403, "/../secret", "/d/../../secret", "/%2e%2E/secret", "/..%2fsecret")
        self.assert_statuses(403, "/..", "/out", "/up", "/up/secret", "/twin/secret", "/pipe")
        self.assert_statuses(400, "/a.txt%00", "/..\\secret", "/..%5csecret", "/%", "/%4", "/%zz")
        self.assert_statuses(400, "../secret", "*")
        self.assert_statuses(404, f"/{self.outside}/secret", "/o")
        let_settle()
        self.assertEqual(self.get("/in").body, b"alpha")
        (self.root / "in").unlink()
        (self.root / "in").symlink_to("../secret")
        self.assert_statuses(403, "/in")

    def test_links_inside_the_root_are_followed_and_the_root_may_be_one(self):
        self.write("real/d/file", b"file")
        (self.root / "alias").symlink_to("real")
        (self.root / "real/top").symlink_to(self.root)
        (self.outside / "current").symlink_to(self.root)
        self.root = self.outside / "current"
        self.serve()
        self.assert_statuses(200, "/a.txt", "/real/d/file", "/alias/d/file", "/alias/top/a.txt")
        self.assert_statuses(301, "/alias", "/real/top")

    def test_a_link_that_is_swapped_in_meanwhile_does_not_lead_outside(self):
        self.write("../private/file", b"secret")
        self.write("folder/file", b"public")
        (self.root / "link").symlink_to("../private")
        ended = threading.Event()

        def swap():
            while not ended.is_set():
                for name in "folder", "link":
                    os.rename(self.root / name, self.root / "d")
                    os.rename(self.root / "d", self.root / name)

        client = self.client()
        swapper = threading.Thread(target=swap)
        swapper.start()
        self.addCleanup(swapper.join)
        self.addCleanup(ended.set)
        for _ in range(50):
            client.socket.sendall(request("/d/file") * 100)
            for _ in range(100):
                self.assertNotEqual(client.read().body, b"secret")

    def test_an_unreadable_file_is_forbidden(self):
        if os.geteuid() == 0:
            self.serve(prefix=["setpriv", "--bounding-set=-dac_override,-dac_read_search"])
        let_settle()
        self.assert_statuses(200, "/a.txt")
        (self.root / "a.txt").chmod(0)
        self.assert_statuses(403, "/a.txt")

    def test_connections_last_as_the_client_asks(self):
        for message, header in [
            (b"GET /a.txt HTTP/1.0\r\n\r\n", "close"),
            (b"GET /a.txt HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n", "keep-alive"),
            (request("/a.txt", extra="Connection: close\r\n") * 2, "close"),
            (b"\r\nGET /a.txt HTTP/1.1\nhOST:\nHostess: x\n\n", None),
            (request("/a.txt", extra="Connection: Upgrade\r\nUpgrade: h2c\r\n"), None),
            (request("/a.txt", extra="Content-Length: 3\r\n") + b"GET", None),
            (request("/a.txt", extra="Transfer-Encoding: chunked\r\n") + b"1\r\nG\r\n0\r\n\r\n", None),
        ]:
            with self.subTest(message):
                client = self.client()
                reply = client.ask(message)
                self.assertEqual((reply.body, reply.headers.get("Connection")), (b"alpha", header))
                if header == "close":
                    self.assertTrue(client.has_ended())
                else:
                    self.assertEqual(client.ask(request("/a.txt")).body, b"alpha")

    def test_a_request_may_arrive_a_byte_at_a_time(self):
        client = self.client()
        for byte in request("/%61.txt", extra="Ho: x\r\nGhost: y\r\n") * 2:
            client.socket.sendall(bytes([byte]))
            time.sleep(0.001)
        self.assertEqual([client.read().body, client.read().body], [b"alpha"] * 2)

    def test_bad_requests_are_refused_and_end_the_connection(self):
        for status, message in [
            (400, b"\x16\x03\x01 not HTTP"),
            (400, b"GET /a.txt\r\n\r\n"),
            (400, b"GET /a.txt HTTP/1.1\r\n\r\n"),
            (400, request("/a.txt", extra="Host: again\r\n")),
            (400, request("/a.txt", extra="Content-Length: 1\r\nContent-Length: 2\r\n")),
            (405, request("/a.txt", "DELETE")),
            (405, request("/a.txt", "POST", "Content-Length: 9\r\nExpect: 100-continue\r\n")),
            (414, request("/" + "a" * 8192)),
            (414, request("/" + "a" * 8192, "HEAD")),
            (431, request("/a.txt", extra="Cookie: " + "a" * 16384 + "\r\n")),
            (431, request("/a.txt", extra="A: b\r\n" * 3000)),
            (505, b"GET /a.txt HTTP/2.0\r\nHost: test\r\n\r\n"),
        ]:
            with self.subTest(message[:60]):
                client = self.client()
                reply = client.ask(message)
                self.assertEqual((reply.status, reply.headers["Connection"]), (status, "close"))
                self.assertEqual(reply.headers.get("Allow"), "GET, HEAD" if status == 405 else None)
                self.assertTrue(client.has_ended())
        large = request("/a.txt", extra="Cookie: " + "a" * 16000 + "\r\n")
        self.assertEqual(self.client().ask(large).status, 200)

    def test_more_files_than_the_cache_holds_stay_apart(self):
        names = [str(number) for number in range(1500)]
        for name in names:
            self.write(name, name.encode())
        client = self.client()
        for start in [*range(0, len(names), 100)] * 2:
            batch = names[start : start + 100]
            client.socket.sendall(b"".join(request(f"/{name}") for name in batch))
            self.assertEqual([client.read().body.decode() for _ in batch], batch)

    def test_an_idle_client_is_dropped(self):
        self.serve(idle=0.1)
        self.assertTrue(self.client().has_ended())

    def test_a_trickled_request_runs_out_of_time(self):
        self.serve(header=0.2)
        patient = self.client()
        self.assertEqual(patient.ask(request("/a.txt")).status, 200)
        client = self.client()
        client.socket.sendall(b"GET /a.txt HTTP/1.1\r\nSlow: ")
        while not select.select([client.socket], [], [], 0.02)[0]:
            client.socket.sendall(b"z")
        self.assertEqual(client.read().status, 408)
        self.assertEqual(patient.ask(request("/a.txt")).status, 200)

    def test_a_bad_root_is_named(self):
        for name, cause in ("none", "no such file"), ("a.txt", "not a directory"):
            words = command("http_server", "--port", 0, "--root", self.root / name)
            self.assert_fails(words, 1, f"{name}': {cause}")
        self.assert_fails(command("http_server", "--port", 0), 2, "--root is required")
