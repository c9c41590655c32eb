"""scripts/bench-report, on made-up rows and a page of its own."""

import json
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from support import SOURCE, run

PAGE = """# Speed
<!-- table -->
old
<!-- end of table -->
Between `slow` and `crawl`.
<!-- sweep -->
<!-- end of sweep -->

## What falls short

| Case | Why |
|---|---|
| `known`, on epoll | Unlike `slow`, it has a reason. |
| `crawl` | |
"""


def row(case, ratio, **rest):
    return {"case": case, "variant": "main", "backend": "io_uring", "unit": "ns", "quern": 100,
            "peer": 100 * ratio, "peer_name": "a <peer> | b", "ratio": ratio, "quern_spread": 0.02,
            "peer_spread": 0.1, "target": 1, "met": ratio >= 1, **rest}


SWEEP = [row("post", 1 + index, setting=str(index), interface="port") for index in range(7)]
WHOLE = [row("known", 2), row("known", 0.5, backend="epoll"), *SWEEP]


class Report(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.rows, self.page = Path(folder.name, "rows"), Path(folder.name, "speed.md")
        self.page.write_text(PAGE, encoding="utf-8")

    def report(self, rows, tail=""):
        self.rows.write_text("".join(json.dumps(each) + "\n" for each in rows) + tail)
        result = run([sys.executable, SOURCE / "scripts/bench-report", self.rows, self.page])
        return result, self.page.read_text(encoding="utf-8")

    def test_backends_share_a_line_and_a_second_drawing_changes_nothing(self):
        result, page = self.report(WHOLE)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("|`known`|100 ns|a <peer> \\| b|2.00/**0.500**||1|", page)
        self.assertNotIn("\nold\n", page)
        self.assertIn("Between `slow`", page)
        labels = ElementTree.parse(self.page.with_suffix(".svg")).getroot().itertext()
        self.assertIn("known main (a <peer> | b)", labels)
        self.assertEqual(self.report(WHOLE)[1], page)

    def test_the_sweep_shows_the_median_and_the_worst_of_each_interface(self):
        _, page = self.report(WHOLE + [row("post", 0.5, setting="6", interface="port", backend="epoll"),
                                       row("post", 1.6, setting="6", interface="win32")])
        self.assertIn("|Port|8|1|3.50|0.500, `post` main 6|\n|Win32|1|0|1.60|", page)

    def test_a_row_without_a_target_is_left_out(self):
        _, page = self.report(WHOLE + [row("context", 3, target=None, met=None)])
        self.assertNotIn("context", page)

    def test_a_miss_without_a_reason_fails_once_the_page_is_written(self):
        result, page = self.report(WHOLE + [row("slow", 0.9), row("crawl", 0.1)])
        self.assertEqual(result.returncode, 1)
        self.assertIn("misses of: crawl, slow\n", result.stderr)
        self.assertIn("**0.900**", page)

    def test_a_miss_by_another_metric_names_it_beside_the_ratio_of_cpu_time(self):
        _, page = self.report([row("known", 2, met=False, missed_by="p50", ratio_p50=0.9, ratio_cpu=3)])
        self.assertIn("|**2.00 (p50 0.900)**|3.00|1|", page)

    def test_a_part_of_the_page_without_rows_is_left_alone(self):
        _, page = self.report(SWEEP)
        self.assertIn("\nold\n", page)
        self.assertIn("|Port|7|", self.report(WHOLE[:2])[1])

    def test_a_merge_replaces_every_row_of_its_cases_and_no_other(self):
        new = self.rows.with_name("new")
        for rows, status in [(WHOLE, 0), ([row("post", 3), row("known", 4)], 0),
                             ([row("known", 1, quern=None)], 1)]:
            new.write_text("".join(json.dumps(each) + "\n" for each in rows))
            result = run([sys.executable, SOURCE / "scripts/bench-report", "--merge", new, self.rows])
            self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual([json.loads(each) for each in self.rows.read_text().splitlines()],
                         [row("known", 4), row("post", 3), *SWEEP])

    def test_the_rows_of_a_failed_run_change_nothing(self):
        for rows, tail in [([], ""), (WHOLE, '{"case": "cut'),
                           (WHOLE, "{}"), (WHOLE + [row("dead", 1, quern=None)], "")]:
            result, page = self.report(rows, tail)
            self.assertEqual((result.returncode, page), (1, PAGE))
            self.assertIn("nothing was written", result.stderr)
            self.assertFalse(self.page.with_suffix(".svg").exists())
