"""The sorted_join example, against the same data in dictionaries."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from support import ProgramTest, command, run


def scramble(number):
    number = (number + 1) * 0x9E3779B97F4A7C15 % 2**64
    return (number ^ number >> 32) * 0x9E3779B97F4A7C15 % 2**64 >> 32


def answer(runs, keys, batch):
    counts = defaultdict(Counter)
    for index in range(runs):
        for i in range(keys):
            key = 2 * i + scramble(i * 16 + index) % 2
            for value in key % 100, key % 100 + 1 + index // 2:
                counts[key][value] += -1 if index % 2 else 1
    gap = 2 * keys // batch + 1
    groups = [list(counts[i * gap + scramble(i) % gap].elements()) for i in range(batch)]
    tops = [max(group) for group in groups if group]
    return (f"join: {sum(map(len, groups))} rows, sum {sum(map(sum, groups))}; "
            f"reduce: {len(tops)} keys, sum {sum(tops)};")


class SortedJoin(ProgramTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name, "sorted runs")

    def test_all_four_ways_give_the_right_answer(self):
        for runs, keys, batch in (5, 12000, 600), (1, 3, 40):
            result = run(command("sorted_join", self.path, "--runs", runs, "--keys", keys,
                                 "--batch", batch))
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            expected = answer(runs, keys, batch)
            self.assertEqual([line.rsplit(" ", 2)[0] for line in result.stdout.splitlines()],
                             [f"{place}, {way:8} {expected}" for place in ("memory", "mapped")
                              for way in ("no hints", "hints")])
            self.assertFalse(self.path.exists())

    def test_an_existing_file_is_left_alone(self):
        self.path.write_text("precious")
        result = run(command("sorted_join", self.path, "--keys", 10))
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"\Asorted_join: cannot create .*exists\n\Z")
        self.assertEqual(self.path.read_text(), "precious")
