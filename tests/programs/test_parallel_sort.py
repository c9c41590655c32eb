"""The parallel_sort example, against Python's own sort."""

import unittest

from support import command, run


def generated(index: int, distinct: int) -> int:
    bits = (index + 1) * 0x9E3779B97F4A7C15 % 2**64
    return ((bits ^ bits >> 32) * 0x9E3779B97F4A7C15 % 2**64 >> 32) % distinct


def digest(count: int, distinct: int) -> int:
    value = 0
    for number in sorted(generated(index, distinct) for index in range(count)):
        value = (value * 31 + number) % 2**64
    return value


class Sort(unittest.TestCase):
    def test_few_and_many_numbers_come_out_in_order(self) -> None:
        for count, distinct in [(0, 9), (1, 9), (17, 9), (2051, 1000), (50000, 3),
                                (300001, 2**32 - 1)]:
            with self.subTest(count=count, distinct=distinct):
                result = run(command("parallel_sort", "--count", count, "--distinct", distinct))
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertRegex(result.stdout,
                                 rf"^sorted {count} numbers .* digest {digest(count, distinct)}\s$")

    def test_a_bad_option_is_named(self) -> None:
        result = run(command("parallel_sort", "--distinct", 0))
        self.assertEqual(result.returncode, 2)
        self.assertIn("--distinct", result.stderr)
