"""quern-load, against quern-echo and against servers that misbehave on purpose."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import socket
import struct
import threading
import time

from support import (HOST, PATIENCE, ProgramTest, command, except_on_windows, receive, run,
                     with_limit)

# Long enough that only a failure or a signal ends the run.
ENDLESS = ("--seconds", 10 * PATIENCE)


def load(port, *arguments, host=HOST):
    return command("quern-load", host, port, "--timeout", PATIENCE, *arguments)


class LoadTest(ProgramTest):
    def report(self, words):
        result = run([*words, "--json"])
        self.assertEqual(result.stderr, "")
        self.assertEqual(result.returncode, 0)
        report = json.loads(result.stdout)
        self.assertEqual(report["bytes"], report["requests"] * report["size"])
        self.assertEqual(sum(row["count"] for row in report["histogram"]), report["requests"])
        keys = ("min", "p50", "p90", "p99", "p999", "max")
        latencies = [report["latency_us"][key] for key in keys]
        self.assertEqual(latencies, sorted(latencies))
        self.assertAlmostEqual(
            report["requests_per_second"] * report["seconds"] / report["requests"], 1, places=2)
        return report


class AgainstEcho(LoadTest):
    def setUp(self):
        self.server, self.port = self.start_echo()

    def tearDown(self):
        self.stop(self.server)

    def test_1000_connections_from_a_low_soft_limit(self):
        words = load(self.port, "--connections", 1000, "--seconds", 0.2)
        report = self.report(with_limit("-Sn 256", words))
        self.assertEqual((report["connections"], report["backend"], report["rate"]),
                         (1000, os.environ["QUERN_BACKEND"], None))
        self.assertGreaterEqual(report["requests"], 1000)
        self.assertGreaterEqual(report["seconds"], 0.2)

    def test_no_size_deadlocks(self):
        for text, size in (("1", 1), ("65537", 65537), ("24M", 24 << 20)):
            report = self.report(load(self.port, "--connections", 2, "--seconds", 0.05, "--size",
                                      text))
            self.assertEqual(report["size"], size)
            self.assertGreaterEqual(report["requests"], 2)

    def test_an_open_loop_makes_rate_times_seconds_requests(self):
        for connections, rate in ((7, 5000), (1, 1000000), (50, 100)):
            report = self.report(load(self.port, "--connections", connections, "--seconds", 0.1,
                                      "--rate", rate, "--workers", 3))
            self.assertEqual(report["requests"] + report["unsent"], rate // 10)


class CommandLine(LoadTest):
    def test_help_names_every_flag(self):
        result = run(command("quern-load", "--help"))
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertIn("HOST PORT [--connections N] [--seconds S] [--size B] [--rate R] [--json]",
                      result.stdout)

    def test_a_bad_flag_gets_one_line(self):
        port = self.reserve_port()
        self.assert_fails(command("quern-load"), 2, "HOST is required")
        self.assert_fails(command("quern-load", HOST), 2, "PORT is required")
        self.assert_fails(load(0), 2, "PORT must be")
        for flag, value in (("--connections", 0), ("--connections", "1K"), ("--seconds", "nan"),
                            ("--seconds", -1), ("--size", 0), ("--size", "2G"), ("--size", "4X"),
                            ("--rate", 0), ("--rate", "1e99")):
            self.assert_fails(load(port, flag, value), 2, f"{flag} must be .* not '{value}'")
        self.assert_fails(load(port, "--json=yes"), 2, "--json takes no value")

    @except_on_windows("Windows has no limit of open files")
    def test_a_hard_limit_of_open_files_that_is_too_low(self):
        self.assert_fails(with_limit("-n 200", load(self.reserve_port(), "--connections", 1000)), 1,
                          "1000 connections need .* the limit is 200")

    def test_the_text_report_for_a_host_given_by_name(self):
        server, port = self.start_echo()
        result = run(load(port, "--seconds", 0.05, host="localhost"))
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        for line in (rf"server +{HOST}:{port}$", r"load +64 connections, 64 B .*closed loop",
                     r"throughput +[\d.]+ requests/s", r"percentiles p50 .* p99\.9 ",
                     r" +< .*% #{40}$"):
            self.assertRegex(result.stdout, "(?m)^" + line)
        self.stop(server)

    @except_on_windows("Wine redraws a terminal from its own console, with other bytes")
    def test_shows_progress_on_a_terminal_and_reports_when_interrupted(self):
        server, port = self.start_echo()
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        client = self.start(load(port, "--json", *ENDLESS), stderr=terminal)
        shown = b""
        while not re.search(rb"\r[\d.]+ of \d+ s: [1-9]\d* requests", shown):
            self.assertTrue(select.select([screen], [], [], PATIENCE)[0], "no progress")
            shown += os.read(screen, 4096)
        client.send_signal(signal.SIGINT)
        self.assertGreater(json.loads(client.communicate(timeout=PATIENCE)[0])["requests"], 0)
        self.assertEqual(client.returncode, 1)
        self.stop(server)


class FaultyServers(LoadTest):
    def serve(self, behave, clients=1):
        """Runs behave(socket, ...) on a thread once `clients` have connected. Returns the port."""
        listener, port = self.listen()

        def accept():
            with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
                behave(*(stack.enter_context(listener.accept()[0]) for _ in range(clients)))

        threading.Thread(target=accept, daemon=True).start()
        return port

    def assert_caught(self, behave, message, *arguments, clients=1):
        port = self.serve(behave, clients)
        self.assert_fails(load(port, "--connections", clients, *ENDLESS, *arguments), 1, message)

    @staticmethod
    def echo(client, count):
        for _ in range(count):
            client.sendall(receive(client, 64))

    @staticmethod
    def ignore(client):
        while client.recv(65536):
            pass

    def test_refuses_connections(self):
        port = self.reserve_port()
        self.assert_fails(load(port), 1, f"cannot connect to {HOST}:{port}.*refused")

    def test_flips_one_bit_deep_in_a_large_request(self):
        def behave(client):
            data = bytearray(receive(client, 3 << 20))
            data[2500000] ^= 1
            client.sendall(data)
            self.ignore(client)

        self.assert_caught(behave, "corrupt reply on connection 1: byte 2500000 ", "--size", "3M")

    def test_repeats_an_earlier_reply(self):
        def behave(client):
            self.echo(client, 10)
            earlier = receive(client, 64)
            client.sendall(earlier)
            receive(client, 64)
            client.sendall(earlier)
            self.ignore(client)

        self.assert_caught(behave, "corrupt reply on connection 1: byte 704 ")

    def test_swaps_the_replies_of_two_clients(self):
        def behave(one, other):
            one.sendall(receive(other, 64))
            self.ignore(one)

        self.assert_caught(behave, "corrupt reply on connection 1: byte 0 ", clients=2)

    def test_sends_more_than_it_was_sent(self):
        def behave(client):
            client.sendall(receive(client, 64) + b"surplus")
            self.ignore(client)

        self.assert_caught(behave, "corrupt reply on connection 1: more came back")

    def test_closes_in_the_middle(self):
        def behave(client):
            self.echo(client, 10)
            receive(client, 64)

        self.assert_caught(behave, "connection 1 was lost after 640 bytes: the server closed it")

    def test_resets_in_the_middle(self):
        def behave(client):
            self.echo(client, 10)
            receive(client, 64)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

        self.assert_caught(behave, "connection 1 was lost after 640 bytes: .*reset")

    def test_never_answers(self):
        self.assert_caught(self.ignore, "no answer from the server|timed out", "--timeout", 0.2)

    def test_a_stall_counts_against_every_request_due_during_it(self):
        def behave(client):
            self.echo(client, 1)
            client.sendall(receive(client, 100 * 64))
            self.ignore(client)

        # The last of the 100 is due at 198 ms, and the server answers none until it has come.
        report = self.report(load(self.serve(behave), "--connections", 1, "--rate", 500,
                                  "--seconds", 0.2))
        self.assertEqual(report["requests"], 100)
        self.assertGreaterEqual(report["latency_us"]["max"], 197000)
        self.assertGreaterEqual(report["latency_us"]["p50"], 97000)

    def test_a_rate_that_cannot_be_kept_ends_and_counts_from_when_requests_were_due(self):
        def behave(client):
            self.echo(client, 1)
            client.recv(1, socket.MSG_PEEK)
            time.sleep(1.1)  # Past the time for which late requests are still sent.
            while data := client.recv(1 << 20):
                client.sendall(data)

        report = self.report(load(self.serve(behave), "--connections", 1, "--rate", 1e9,
                                  "--seconds", 0.05))
        self.assertGreater(report["unsent"], 0)
        self.assertEqual(report["requests"] + report["unsent"], 50000000)
        self.assertGreaterEqual(report["latency_us"]["min"], 1000000)
