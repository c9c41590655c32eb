"""The write_ahead_log example, on logs that are old, torn or damaged."""

import random
import struct
import tempfile
import zlib
from pathlib import Path
from typing import List, Sequence

from support import ProgramTest, command, run

# Release 0.1.0 wrote these bytes.
FORMAT_1 = bytes.fromhex("009aa929030000006f6e659196364e0900000074776f20776f726473"
                         "1cdf442100000000")
FORMAT_1_RECORDS = ["one", "two words", ""]
MARK_BYTES, SECTOR = 24, 512


def entries(records: Sequence[str]) -> bytes:
    bodies = [struct.pack("<I", len(record)) + record.encode() for record in records]
    return b"".join(struct.pack("<I", zlib.crc32(body)) + body for body in bodies)


def changed(log: bytes, offset: int, new: bytes) -> bytes:
    return log[:offset] + new + log[offset + len(new):]


class Recovery(ProgramTest):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name, "records.log")

    def open_log(self, *records: str) -> List[str]:
        """Adds `records`, and returns those that were there."""
        result = run(command("write_ahead_log", self.path.parent, *records))
        self.assertEqual(result.returncode, 0, result.stderr)
        lines = [line.split(": ", 1) for line in result.stdout.splitlines()]
        self.assertEqual([text for word, text in lines if word == "durable"], list(records))
        return [text for word, text in lines if word == "found"]

    def assert_refused(self, log: bytes, offset: str = r"\d+") -> None:
        self.path.write_bytes(log)
        result = run(command("write_ahead_log", self.path.parent, "more"))
        self.assertRegex(result.stderr,
                         rf"\Awrite_ahead_log: .* is damaged at byte {offset},.*\n\Z")
        self.assertEqual(result.returncode, 1)
        self.assertNotIn("durable", result.stdout)
        self.assertEqual(self.path.read_bytes(), log)

    def test_a_format_1_log_opens_whole_and_can_be_added_to(self) -> None:
        self.path.write_bytes(FORMAT_1)
        self.assertEqual(self.open_log(), FORMAT_1_RECORDS)
        self.assertEqual(self.path.read_bytes(), FORMAT_1)
        self.assertEqual(self.open_log("new"), FORMAT_1_RECORDS)
        self.assertEqual(self.open_log(), [*FORMAT_1_RECORDS, "new"])

    def test_a_log_of_many_blocks_opens_whole(self) -> None:
        records = [f"{size}".ljust(size, "x") for size in range(4096, 0, -41)]
        self.path.write_bytes(entries(records))
        self.assertEqual(self.open_log(), records)

    def test_a_torn_tail_of_format_1_is_cut(self) -> None:
        last = entries(["torn record"])
        for tail in last[:3], last[:-1], last[:-4] + bytes(4), bytes(70000), b"not an entry":
            self.path.write_bytes(FORMAT_1 + tail)
            self.assertEqual(self.open_log(), FORMAT_1_RECORDS)
            self.assertEqual(self.path.read_bytes(), FORMAT_1)

    def test_each_damaged_byte_of_format_1_is_reported(self) -> None:
        log = entries(["a", "bc"])
        for offset, byte in enumerate(log):
            with self.subTest(offset):
                self.assert_refused(changed(log, offset, bytes([byte ^ 0x10])),
                                    "0" if offset < 9 else "9")

    def test_damage_to_an_acknowledged_record_is_reported(self) -> None:
        records = [letter * 700 for letter in "abcd"]
        self.open_log(*records)
        log = self.path.read_bytes()
        end = log.index(records[-1].encode()) + 700
        chance = random.Random(1)
        for offset in [0, MARK_BYTES + 5, end - 1, *chance.sample(range(end), 8)]:
            with self.subTest(offset):
                self.assert_refused(changed(log, offset, bytes([log[offset] ^ 0x10])))
        for old in log, entries(records):
            for offset in 0, 2 * SECTOR:
                self.assert_refused(changed(old, offset, bytes(SECTOR)))

    def test_an_unsynced_batch_with_a_lost_sector_is_cut(self) -> None:
        self.open_log("kept")
        log = self.path.read_bytes()
        batch = entries([letter * 700 for letter in "abcd"])
        self.path.write_bytes(changed(log + batch, SECTOR, bytes(SECTOR)))
        self.assertEqual(self.open_log(), ["kept"])
        self.assertEqual(self.path.read_bytes(), log)
