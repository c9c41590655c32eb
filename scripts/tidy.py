"""Runs clang-tidy once on each source, on every CPU. scripts/lint calls it."""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def first_commands(builds):
    """Maps each source to its first compile command: clang-tidy would run every one it found."""
    commands = {}
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
            commands.setdefault(Path(entry["directory"], entry["file"]).resolve(), entry)
    return commands


def is_clean(database, source):
    # The commands were written for GCC, some of whose flags mean nothing to clang.
    words = ["clang-tidy", "--quiet", "--extra-arg=-Qunused-arguments", "-p", database, source]
    result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            errors="replace", check=False)
    if result.returncode != 0:
        print(f"{source}:\n{result.stdout}", end="", flush=True)
    return result.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=Path, nargs="+", required=True)
    parser.add_argument("--sources", type=Path, nargs="*", required=True)
    arguments = parser.parse_args()

    commands = first_commands(arguments.builds)
    database = arguments.builds[0].parent
    (database / "compile_commands.json").write_text(json.dumps(list(commands.values())))

    known = [source for source in arguments.sources if source.resolve() in commands]
    unknown = sorted(set(arguments.sources) - set(known))
    for source in unknown:
        print(f"{source}: no build in scripts/lint compiles this file, so it is not checked")

    # The slowest first, so that no CPU is left alone with one at the end.
    known.sort(key=lambda source: (source.suffix == ".c", -source.stat().st_size))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: is_clean(database, source), known))
    return 0 if all(results) and not unknown else 1


if __name__ == "__main__":
    sys.exit(main())
