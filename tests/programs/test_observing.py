"""Independent parsers read the evidence, the Prometheus text and the trace."""

import collections
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support import PATIENCE, ProgramTest, command, run, wait_until

# As in observed.c. Each byte that is not part of a valid sequence is replaced.
NAMES = ['say "hi"', "two\nlines\r\t\x01", "back\\slash\\n\\", "caf\xe9 \U0001f600",
         "bad ? ?? ??? ??".replace("?", "\ufffd"), '"} 1\n# ]', "\x02" * 999]
TASKS = 2000

# Debian's package of the parser is visible only to Debian's own Python.
SYSTEM_PYTHON = "/usr/bin/python3" if Path("/etc/debian_version").exists() else sys.executable
PARSE_PROMETHEUS = """
import json, sys
from prometheus_client.parser import text_string_to_metric_families as parse
json.dump([[(family.type, *sample[:3]) for family in parse(page) for sample in family.samples]
           for page in json.load(sys.stdin)], sys.stdout)
"""


def strict_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


class Observing(ProgramTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "a trace \xe9.json"

    def launch(self, mode, trace=""):
        return self.start(command("observed", mode), env={**os.environ, "QUERN_TRACE": str(trace)})

    def output(self, mode, trace=""):
        process = self.launch(mode, trace)
        output, errors = process.communicate(timeout=PATIENCE)
        self.assertEqual((process.returncode, errors), (0, b""))
        # Windows writes a carriage return before each newline.
        return output.decode().replace("\r\n", "\n")

    def events(self):
        return strict_json(self.path.read_bytes().decode())

    def check_trace(self, rounds):
        events = self.events()
        spans = [event for event in events if event["ph"] == "X"]
        jobs = [span["name"] for span in spans if span["cat"] == "job" and span["name"] != "job"]
        self.assertCountEqual(jobs, [name[:200] for name in NAMES] * rounds)
        self.assertEqual(sum(span["cat"] == "task" for span in spans), TASKS * rounds)
        self.assertEqual(len({event["pid"] for event in events}), 1)
        named = {event["tid"] for event in events if event["name"] == "thread_name"}
        ends = collections.defaultdict(int)
        for span in spans:
            self.assertIn(span["tid"], named)
            start_ns = round(span["ts"] * 1000)
            self.assertGreaterEqual(start_ns + 2, ends[span["tid"]], "a thread's spans overlap")
            ends[span["tid"]] = start_ns + round(span["dur"] * 1000)

    def test_each_decision_is_a_line_of_json(self):
        *lines, rest = self.output("evidence").split("\n")
        self.assertEqual(rest, "")
        decisions = [strict_json(line) for line in lines]
        self.assertCountEqual([each["candidates"][0]["name"] for each in decisions], NAMES)
        for decision in decisions:
            self.assertEqual(decision["queue"], "normal")
            self.assertEqual(decision["chosen"], decision["candidates"][0]["id"])
            for each in decision["candidates"]:
                self.assertEqual(each["name"], NAMES[each["id"] - 1])
                priority = each["weight"] / (each["remaining_ns"] / 1e6) + each["wait_ns"] / 1e6
                self.assertAlmostEqual(each["priority"], priority)
                self.assertAlmostEqual(each["loss"], 1 / priority)

    def test_the_prometheus_client_reads_the_metrics(self):
        pages = self.output("metrics").split("\f")[:-1]
        parsed = subprocess.run([SYSTEM_PYTHON, "-c", PARSE_PROMETHEUS], input=json.dumps(pages),
                                stdout=subprocess.PIPE, text=True, timeout=PATIENCE, check=True)
        pages = json.loads(parsed.stdout)
        self.assertEqual(len(pages), len(NAMES) + 1)
        for name, samples in zip([*NAMES, None], pages):
            self.assertEqual({labels.get("runtime") for _, _, labels, _ in samples}, {name})
            values = {(kind, metric, labels.get("lane"), labels.get("quantile")): value
                      for kind, metric, labels, value in samples}
            self.assertEqual(len(values), len(samples))
            self.assertEqual({key[0] for key in values}, {"counter", "gauge", "summary"})
            self.assertEqual(values["gauge", "quern_workers", None, None], 2)
            self.assertEqual(values["counter", "quern_jobs_completed_total", "normal", None], 7)
            self.assertEqual(values["counter", "quern_jobs_completed_total", "low", None], 0)
            self.assertEqual(values["summary", "quern_job_wait_seconds_count", "normal", None], 7)
            self.assertTrue(0 < values["summary", "quern_job_response_seconds", "normal", "0.5"]
                            < PATIENCE)

    def test_the_trace_replaces_an_old_file_and_holds_every_callback(self):
        self.path.write_bytes(b"x" * 10**6)
        self.assertEqual(self.output("", self.path), "")
        self.check_trace(1)

    def test_the_trace_names_fibers_and_connections_and_can_be_symbolized(self):
        port = self.output("fiber", self.path)
        # The last of each kind to begin. Threads write their spans in any order.
        spans = {event["cat"]: event for event in sorted(
            (event for event in self.events() if event["ph"] == "X"), key=lambda span: span["ts"])}
        self.assertEqual(spans["fiber"]["name"], NAMES[0])
        self.assertRegex(spans["receive"]["name"], rf"^stream \d+ at \S+ with 127.0.0.1:{port}$")
        program, offset = spans["fiber"]["args"]["code"].rsplit("+", 1)
        self.assertIn("observed", program)
        if not os.environ["QUERN_TEST_EMULATOR"]:
            found = run(["addr2line", "--functions", "--exe", program, offset])
            self.assertEqual(found.stdout.split()[0], "talk_to_itself")

    def test_runtimes_share_one_trace(self):
        self.output("runtimes", self.path)
        self.check_trace(4)

    def test_the_trace_of_a_killed_process_is_whole(self):
        def is_whole():
            text = self.path.read_bytes()
            return text.count(b'"X"') == TASKS + 2 * len(NAMES) and text.endswith(b"}\n]\n")

        process = self.launch("linger", self.path)
        self.assertEqual(process.stdout.readline().strip(), b"done")
        wait_until(is_whole)
        process.kill()
        process.communicate(timeout=PATIENCE)
        self.check_trace(1)

    def test_the_name_of_the_trace_can_hold_the_process_id(self):
        self.output("", self.folder / "%p.json")
        (self.path,) = self.folder.iterdir()
        self.assertEqual(self.path.name, f"{self.events()[0]['pid']}.json")

    def test_a_trace_that_cannot_be_written_is_an_error(self):
        process = self.launch("", self.folder / "missing" / "trace.json")
        errors = process.communicate(timeout=PATIENCE)[1]
        self.assertRegex(errors, rb"cannot write the trace '.*missing.*' that QUERN_TRACE names")
        self.assertEqual(process.returncode, 1)
