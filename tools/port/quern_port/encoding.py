"""Reading text as Visual Studio saves it: UTF-8, UTF-16, or the code page of its author."""

from __future__ import annotations

import codecs
import re
from pathlib import Path
from typing import Iterable

from .project import PortError

# Each code page, with the byte pairs of its everyday characters. Of two that fit equally well the
# first wins: all Korean text is also valid Chinese, but little Chinese is everyday Korean.
_EVERYDAY = {
    "cp949": rb"[\xa1-\xa4\xb0-\xc8][\xa1-\xfe]",
    "gbk": rb"[\xa1-\xa3\xb0-\xd7][\xa1-\xfe]",
    "cp932": rb"[\x81-\x83\x88-\x98][\x40-\xfc]",
    "cp950": rb"[\xa1-\xc6][\x40-\xfe]",
}
_SAMPLE_BYTES = 1 << 16


def _as_unicode(data: bytes) -> str | None:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if data[1:4:2] == b"\0\0":
        return data.decode("utf-16-le", "replace")
    try:
        return data.decode("utf-8-sig", "replace" if data.startswith(codecs.BOM_UTF8) else "strict")
    except UnicodeDecodeError:
        return None


def guess_code_page(files: Iterable[bytes]) -> str:
    """The likeliest code page of those of `files` that are not Unicode."""
    sample = b"\n".join(line for data in files if _as_unicode(data) is None
                        for line in data.splitlines() if not line.isascii())[:_SAMPLE_BYTES]
    runs = re.findall(rb"[\x80-\xff]+", sample)
    pairs = re.findall(rb"[\x80-\xff].?", sample)
    # An accented letter mostly stands alone, but so does the first byte of a kana.
    kana = sum(pair[0] in b"\x81\x82\x83" for pair in pairs)
    if sum(len(run) == 1 for run in runs) >= 0.8 * len(runs) and kana <= len(pairs) / 4:
        return "cp1252"
    counts = {page: sum(bool(re.match(everyday, pair)) for pair in pairs)
              for page, everyday in _EVERYDAY.items()}
    best = max(counts, key=lambda page: counts[page])
    return best if counts[best] >= 0.8 * len(pairs) else "cp1251"


def decode(data: bytes, code_page: str | None = None) -> str:
    """The text, with plain newlines. `code_page` is used if the data is valid in it."""
    text = _as_unicode(data)
    if text is None:
        try:
            text = data.decode(code_page or "ascii")
        except UnicodeDecodeError:
            text = data.decode(guess_code_page([data]), "replace")
    return re.sub(r"\r+\n|\r", "\n", text.partition("\x1a")[0])


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise PortError(f"{path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path))
