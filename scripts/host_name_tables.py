"""host_name_tables.py >src/net/host_name_tables.inc: makes the tables of src/net/host_name.c.

They come from the Unicode database of the Python that runs this.
"""

import re
import sys
import textwrap
import unicodedata
from collections.abc import Iterable

# UTS #46 keeps these as they are, or drops them, where case folding would do otherwise.
SPECIAL = {0xDF: "\xdf", 0x3C2: "\u03c2", 0x1E9E: "\xdf", 0x3002: ".", 0xFF0E: ".", 0xFF61: "."}
INVISIBLE = (0xAD, 0x34F, 0x180B, 0x180C, 0x180D, 0x180F, 0x200B, 0x2060, 0x2064, 0xFEFF)
SELECTORS = (*range(0xFE00, 0xFE10), *range(0x1BCA0, 0x1BCA4), *range(0xE0100, 0xE01F0))
SPECIAL.update(dict.fromkeys(INVISIBLE + SELECTORS, ""))
CODES = [code for code in range(sys.maxunicode + 1) if unicodedata.category(chr(code)) != "Cs"]


def mapped(code: int) -> str:
    """What stands for the character in a host name."""
    if code in SPECIAL:
        return SPECIAL[code]
    text = chr(code)
    for _ in range(2):
        text = unicodedata.normalize("NFKC", text.casefold())
    # No character may bring a dot or a slash into a name, as the sign for "a/c" would.
    return chr(code) if re.search(r"[^-_a-z0-9\x80-\U0010ffff]", text) else text


def runs(values: dict[int, int], strides: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Evenly spaced codes with the same value, as (first, last, stride, value)."""
    result: list[tuple[int, ...]] = []
    for code, value in values.items():
        if result:
            first, last, stride, earlier = result[-1]
            if value == earlier and code - last in (strides if first == last else (stride,)):
                result[-1] = (first, code, code - last, value)
                continue
        result.append((code, code, 1, value))
    return result


def pairs() -> Iterable[tuple[int, ...]]:
    """The characters that two others compose to, as (composed, first, second)."""
    for code in CODES:
        parts = unicodedata.decomposition(chr(code))
        if parts[:1] not in ("", "<") and unicodedata.is_normalized("NFC", chr(code)):
            yield (code, *(int(part, 16) for part in parts.split()))


def print_table(declaration: str, rows: Iterable[str]) -> None:
    print(f"static const {declaration}[] = {{", *textwrap.wrap(" ".join(rows), 100), "};", sep="\n")


def print_structs(declaration: str, rows: Iterable[tuple[int, ...]]) -> None:
    print_table(f"struct {declaration}", ("{" + ",".join(map(str, row)) + "}," for row in rows))


def main() -> None:
    shifts: dict[int, int] = {}
    expansions: list[tuple[int, ...]] = []
    expanded: list[int] = []
    for code in CODES:
        text = mapped(code)
        if len(text) > 1:
            expansions.append((code, len(expanded), len(text)))
            expanded += map(ord, text)
        elif text != chr(code) and text:
            shifts[code] = ord(text) - code
    dropped = {code: 1 for code in sorted(SPECIAL) if not SPECIAL[code]}
    classes = {code: value for code in CODES if (value := unicodedata.combining(chr(code)))}
    print(f"/* Made by scripts/host_name_tables.py from Unicode {unicodedata.unidata_version}. */")
    print_structs("run shifts", runs(shifts, (1, 2)))
    print_structs("run dropped", runs(dropped, (1,)))
    print_structs("run combining_classes", runs(classes, (1,)))
    print_structs("pair pairs", pairs())
    print_structs("expansion expansions", expansions)
    print_table("uint32_t expanded", (f"{code}," for code in expanded))


if __name__ == "__main__":
    main()
