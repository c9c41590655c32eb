"""The programs over TLS, with other people's clients and servers."""

from __future__ import annotations

import json
import os
import select
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

from support import HOST, PATIENCE, ProgramTest, command, random_bytes, receive, run


class TlsTest(ProgramTest):
    """Has a certificate for localhost that signs itself, in files with awkward names."""

    folder: Path
    certificate: str
    key: str

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.certificate, cls.key = cls.make_certificate("the server", f"DNS:localhost,IP:{HOST}")

    @classmethod
    def make_certificate(cls, name: str, names: str) -> tuple[str, str]:
        certificate, key = (str(cls.folder / f"{name}.{kind}") for kind in ("crt", "key"))
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-addext",
                        f"subjectAltName={names}", "-out", certificate, "-keyout", key],
                       capture_output=True, timeout=PATIENCE, check=True)
        return certificate, key

    def serve(self, program: str, *arguments: object) -> tuple[subprocess.Popen, int]:
        server = self.start(command(program, "--port", 0, "--cert", self.certificate,
                                    "--key", self.key, *arguments))
        return server, self.listening(server)[1]

    def connect_securely(self, port: int) -> ssl.SSLSocket:
        context = ssl.create_default_context(cafile=self.certificate)
        client = context.wrap_socket(self.connect(port), server_hostname="localhost",
                                     suppress_ragged_eofs=False)
        self.addCleanup(client.close)
        return client


class Echo(TlsTest):
    def converse(self, words: list[str], *steps: tuple[bytes, bytes]) -> None:
        """Types each line into a client, and waits for its answer. Then the client must exit."""
        client = self.start(words, stdin=subprocess.PIPE, stderr=subprocess.STDOUT)
        for line, answer in steps:
            client.stdin.write(line)
            output = b""
            while answer not in output:
                self.assertTrue(select.select([client.stdout], [], [], PATIENCE)[0], output)
                piece = os.read(client.stdout.fileno(), 65536)
                self.assertTrue(piece, output)
                output += piece
        output = client.communicate(timeout=PATIENCE)[0]
        self.assertEqual(client.returncode, 0, output)

    def test_openssl_talks_to_it_in_both_versions_and_updates_its_keys(self) -> None:
        server, port = self.serve("quern-echo")
        words = ["openssl", "s_client", "-connect", f"{HOST}:{port}", "-brief",
                 "-CAfile", self.certificate, "-verify_return_error"]
        self.converse([*words, "-tls1_2"], (b"first line\n", b"first line"))
        self.converse([*words, "-tls1_3"], (b"first line\n", b"first line"), (b"K\n", b"KEYUPDATE"),
                      (b"second line\n", b"second line"))
        self.stop(server)

    def test_gnutls_talks_to_it_and_rekeys(self) -> None:
        server, port = self.serve("quern-echo")
        self.converse(["gnutls-cli", "--x509cafile", self.certificate, "--inline-commands",
                       "--port", str(port), HOST],
                      (b"first line\n", b"first line"), (b"^rekey^\n", b"Rekey was completed"),
                      (b"second line\n", b"second line"))
        self.stop(server)

    def test_it_outlives_clients_that_fail_and_stops_with_others_open(self) -> None:
        server, port = self.serve("quern-echo")
        self.connect(port)
        plain = self.connect(port)
        plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
        self.assertEqual(plain.recv(1), b"")
        with self.assertRaises(ssl.SSLCertVerificationError):
            ssl.create_default_context().wrap_socket(self.connect(port), server_hostname="x.test")
        client, data = self.connect_securely(port), random_bytes(40000)
        client.sendall(data)
        self.assertEqual(receive(client, len(data)), data)
        self.connect_securely(port).unwrap().close()
        self.stop(server)

    def test_quern_load_drives_it(self) -> None:
        server, port = self.serve("quern-echo")
        for size in ("64", "1M"):
            result = run(command("quern-load", "localhost", port, "--ca", self.certificate,
                                 "--json", "--connections", 8, "--seconds", 0.1, "--size", size,
                                 "--timeout", PATIENCE))
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            self.assertGreaterEqual(json.loads(result.stdout)["requests"], 8)
        self.stop(server)


class CommandLine(TlsTest):
    def test_a_server_names_the_file_that_it_cannot_use(self) -> None:
        other_key = self.make_certificate("other", "DNS:other.test")[1]
        for status, message, arguments in (
                (2, "--key needs --cert", ("--key", self.key)),
                (1, "missing.crt: no such file", ("--cert", self.folder / "missing.crt")),
                (1, "server.crt: no private key", ("--cert", self.certificate)),
                (1, "other.key: the key does not match",
                 ("--cert", self.certificate, "--key", other_key))):
            self.assert_fails(command("quern-echo", "--port", 0, *arguments), status, message)

    def test_quern_load_says_why_it_distrusts_a_server(self) -> None:
        other = self.make_certificate("stranger", "DNS:localhost")[0]
        server, port = self.serve("quern-echo")
        self.assert_fails(command("quern-load", HOST, port, "--ca", other), 1, "unknown signer")
        self.assert_fails(command("quern-load", HOST, port, "--tls"), 1,
                          "unknown signer|give a CA file")
        self.stop(server)


class Https(TlsTest):
    def test_curl_and_https_get_fetch_small_and_large_files(self) -> None:
        files = {"small": b"one\ntwo\n", "large": random_bytes(3 << 20)}
        root = self.folder / "root"
        root.mkdir()
        for name, data in files.items():
            (root / name).write_bytes(data)
        server, port = self.serve("http_server", "--root", root)
        urls = [f"https://localhost:{port}/{name}" for name in files]
        curl = ["curl", "-q", "-sSf", "--noproxy", "*", "--cacert", self.certificate]
        for options in ([], ["--tls-max", "1.2"], ["--http1.0"]):
            output = subprocess.check_output([*curl, *options, *urls], timeout=PATIENCE)
            self.assertTrue(output == b"".join(files.values()))
        output = subprocess.check_output(command("https_get", urls[1], "--ca", self.certificate),
                                         timeout=PATIENCE)
        self.assertTrue(output == files["large"])
        self.stop(server)


class Get(TlsTest):
    def get(self, reply: bytes, path: str = "",
            closes_tls: bool = True) -> tuple[bytes, bytes, str]:
        """Answers one run of https_get. Returns its request, its output and its complaint."""
        listener, port = self.listen()
        client = self.start(command("https_get", f"https://localhost:{port}{path}",
                                    "--ca", self.certificate))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        with context.wrap_socket(listener.accept()[0], server_side=True) as stream:
            stream.settimeout(PATIENCE)
            request = stream.recv(65536)
            stream.sendall(reply)
            try:
                if closes_tls:
                    stream.unwrap()
                else:
                    stream.shutdown(socket.SHUT_WR)
            except OSError:
                pass  # The client may be gone.
            output, errors = client.communicate(timeout=PATIENCE)
        self.assertEqual(client.returncode, 1 if errors else 0, errors)
        return request.replace(str(port).encode(), b"PORT"), output, errors.decode()

    def test_it_prints_the_body(self) -> None:
        body = b"a\r\n\r\n\0" + random_bytes(40000)  # Several records, which fit a pipe.
        head = b"HTTP/1.1 200 OK\r\nServer: x\r\n"
        self.assertEqual(self.get(head + b"\r\n" + body)[1:], (body, ""))
        self.assertEqual(self.get(head + b"content-LENGTH: 3\r\n\r\nabcd", closes_tls=False)[1:],
                         (b"abc", ""))

    def test_the_url_stays_inside_the_request_line(self) -> None:
        for path, sent in (("", b"/"), ("?a=1#top", b"/?a=1"),
                           ("/a b\r\nX:%41", b"/a%20b%0D%0AX:%41")):
            request = self.get(b"HTTP/1.0 200 OK\r\n\r\n", path)[0]
            head = b"GET %s HTTP/1.0\r\nHost: localhost:PORT\r\n" % sent
            self.assertTrue(request.startswith(head), request)

    def test_it_fails_with_the_cause(self) -> None:
        for reply, closes_tls, cause in (
                (b"HTTP/1.0 200 OK\r\n\r\nabc", False, "truncated"),
                (b"HTTP/1.0 200 OK\r\nContent-Length: 4\r\n\r\nabc", True, "truncated"),
                (b"HTTP/1.0 200 OK\r\nServ", True, "ended too soon"),
                (b"", True, "no status line"),
                (b"HTTP/1.0 200 OK\r\nContent-Length: x\r\n\r\nabc", True, "bad length"),
                (b"HTTP/1.0 200 OK\r\nContent-Length: 1x\r\n\r\nabc", True, "bad length"),
                (b"HTTP/1.0 200 OK\r\nContent-Length: -1\r\n\r\nabc", True, "bad length"),
                (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", True, "encoding"),
                (b"HTTP/1.0 404 Not Found\r\n\r\n", True, "404 Not Found")):
            self.assertIn(cause, self.get(reply, closes_tls=closes_tls)[2])

    def test_it_fails_before_a_request(self) -> None:
        other, other_key = self.make_certificate("other", "DNS:other.test")
        server, port = self.start_echo("--cert", other, "--key", other_key)
        url = f"https://{HOST}:{port}/"
        for cause, arguments in (("another name", (url, "--ca", other)),
                                 ("unknown signer", (url, "--ca", self.certificate)),
                                 ("missing: no such file", (url, "--ca", self.folder / "missing")),
                                 ("refused", (f"https://{HOST}:{self.reserve_port()}",)),
                                 ("https://", (f"http://{HOST}:{port}/",)),
                                 ("https://", (f"https://{HOST}:99999/",)),
                                 ("https://", (f"https://{HOST}:{port}x/",)),
                                 ("https://", ("https:///",))):
            self.assert_fails(command("https_get", *arguments), 1, cause)
        self.stop(server)
