"""Shows Clang a Windows SDK's headers as one folder in which letter case does not matter.

The headers include each other by names whose case differs from that of their files. This writes an
overlay for Clang's virtual file system. scripts/check-platforms calls it.
"""

import argparse
import json
import sys
from pathlib import Path

# A header from each folder of the include path, in order: Visual C++'s, ucrt, shared and um.
LANDMARKS = ("vcruntime.h", "corecrt.h", "winerror.h", "winsock2.h")


def find_headers(sdk: Path) -> dict[str, Path]:
    """Maps each name that a program can include, in small letters, to its file."""
    files = sorted(sdk.rglob("*.*"))
    headers: dict[str, Path] = {}
    for landmark in LANDMARKS:
        folders = [file.parent for file in files if file.name.lower() == landmark]
        if not folders:
            sys.exit(f"'{sdk}' does not hold the Windows SDK and Visual C++: it has no {landmark}")
        # Of several versions, the latest comes last.
        for file in folders[-1].rglob("*.*"):
            headers.setdefault(file.relative_to(folders[-1]).as_posix().lower(), file)
    return headers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sdk", type=Path)
    parser.add_argument("overlay", type=Path, help="the file to write")
    parser.add_argument("folder", type=Path, help="where the headers seem to be")
    arguments = parser.parse_args()

    contents = [
        {"type": "file", "name": name, "external-contents": str(file)}
        for name, file in find_headers(arguments.sdk).items()
    ]
    root = {"type": "directory", "name": str(arguments.folder), "contents": contents}
    overlay = {"version": 0, "case-sensitive": "false", "roots": [root]}
    arguments.overlay.parent.mkdir(parents=True, exist_ok=True)
    arguments.overlay.write_text(json.dumps(overlay, ensure_ascii=False), encoding="utf-8")


if __name__ == "__main__":
    main()
