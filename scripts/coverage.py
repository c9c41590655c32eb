"""Merges gcov's counts for src/ over several builds. scripts/coverage calls it."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"


def add_build(files, build, gcov):
    """Reads the compiler's notes, so that an object which never ran counts as missed."""
    notes = [path for path in Path(build).resolve().rglob("*.gcno") if "CompilerId" not in str(path)]
    output = subprocess.run([gcov, "--json-format", "--stdout", *notes], check=True, text=True,
                            capture_output=True).stdout
    for report in map(json.loads, output.splitlines()):
        for file in report["files"]:
            path = Path(report["current_working_directory"], file["file"]).resolve()
            if SOURCE in path.parents:
                for line in file["lines"]:
                    files[path.relative_to(SOURCE)][line["line_number"]] |= line["count"] > 0


def print_row(name, files):
    lines = [ran for file in files for ran in file.values()]
    percent = 100 * sum(lines) / len(lines)
    print(f"{name:10} {sum(lines):6} of {len(lines):6} lines {percent:5.1f}%")
    return percent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", nargs=2, metavar=("FOLDER", "GCOV"), action="append",
                        required=True)
    parser.add_argument("--missed", type=Path, required=True)
    parser.add_argument("--least", type=float, required=True)
    arguments = parser.parse_args()

    files = defaultdict(lambda: defaultdict(bool))
    for build, gcov in arguments.build:
        add_build(files, build, gcov)
    arguments.missed.write_text("".join(f"src/{path}:{number}\n" for path in sorted(files)
                                        for number, ran in sorted(files[path].items()) if not ran))

    for folder in sorted({path.parts[0] for path in files}):
        print_row(folder, [lines for path, lines in files.items() if path.parts[0] == folder])
    percent = print_row("total", files.values())
    unbuilt = sorted({path.relative_to(SOURCE) for path in SOURCE.rglob("*.c")} - set(files))
    if unbuilt:
        print("In none of these builds, so not counted:", *unbuilt)
    return 0 if percent >= arguments.least else 1


if __name__ == "__main__":
    sys.exit(main())
