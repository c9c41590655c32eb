"""The command line, and the order of the steps."""

from __future__ import annotations

import argparse
import codecs
import io
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from . import build, cmake, dialect
from .discover import discover
from .includes import Reader
from .paths import OUTPUT_MARK, SafeNames
from .project import Kind, PortError, Project
from .target import Copy, Target, write_text

_WRITTEN = ("src", "bin", "build", "CMakeLists.txt", "build.log")


def _code_page(text: str) -> str:
    try:
        b"a".decode(name := f"cp{text}" if text.isdigit() else text, "replace")
    except LookupError:
        raise argparse.ArgumentTypeError(f"unknown code page '{text}'") from None
    return codecs.lookup(name).name


def _parse(version: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="quern-port", description="Builds a Windows console program for this system, from a "
        "translated copy of its sources. The sources are never changed.")
    add = parser.add_argument
    add("path", metavar="PATH", help="a .sln, a .vcxproj, a .vcproj, a folder or a source file")
    add("-o", "--output", metavar="DIR", help="where to put bin/ and the CMake project")
    add("--check", action="store_true", help="only list what the program uses and the layer lacks")
    add("--configuration", metavar="NAME", help="such as Debug or 'Release|x64'")
    add("--code-page", metavar="NUMBER", type=_code_page,
        help="of sources that are not Unicode, such as 949; by default it is guessed")
    add("-D", dest="defines", metavar="NAME[=VALUE]", action="append", default=[],
        help="define a macro")
    add("-I", dest="includes", metavar="FOLDER", action="append", default=[],
        help="add an include path")
    add("-l", dest="libraries", metavar="NAME", action="append", default=[],
        help="link one of the system's libraries")
    add("-j", "--jobs", type=int, default=os.cpu_count() or 1, help="compilers to run at once")
    add("--version", action="version", version=f"quern-port {version}")
    options = parser.parse_args()
    if not options.output and not options.check:
        parser.error("give --output DIR, or --check")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def _prepare(output: Path, originals: set[Path]) -> None:
    """Empties what an earlier run wrote, and never anything else."""
    if re.search(r'[;"\\\n]', str(output)):
        raise PortError(f"{output}: CMake cannot work in a folder with ; \" or \\ in its path")
    written = [output / name for name in _WRITTEN if os.path.lexists(output / name)]
    for path in written:
        if not (output / OUTPUT_MARK).exists() or any(
                path.resolve() in original.resolve().parents for original in originals):
            raise PortError(f"{path} would be overwritten; give another --output")
    for path in written:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    output.mkdir(parents=True, exist_ok=True)
    (output / OUTPUT_MARK).touch()


def _name_programs(programs: list[Target]) -> None:
    """Each has its project's name, after that of its folder if two are the same."""
    counts = Counter(target.project.name for target in programs)
    taken = set()
    for target in programs:
        name = target.project.name
        if counts[name] > 1:
            name = f"{target.project.path.parent.name}-{name}"
        name = re.sub(r"[/\\\x00-\x1f]|^\.+$", "_", name)
        while name in taken:
            name += "_"
        taken.add(name)
        target.file_name = name


def _read(projects: list[Project], options: argparse.Namespace, headers: Path) -> list[Reader]:
    layer = {path.relative_to(headers).as_posix() for path in headers.glob("*.h")}
    for project in projects:
        project.defines += options.defines
        project.include_paths += (Path(os.path.abspath(path)) for path in options.includes)
    return [Reader(project, layer, options.code_page) for project in projects if not project.errors]


def _compile(output: Path, targets: list[Target], package: Path, jobs: int) -> str:
    cmake.write(output, targets, package)
    job = build.Build(output, jobs)
    job.configure()
    log = job.make()
    cuts = build.cut_pointers(log)
    for target in targets:
        own = [cut for cut in cuts if Path(cut.file) in target.files]
        if own:
            target.low_addresses = True
            target.project.notes.append(f"{own[0]}a pointer is cut to 32 bits, so the program is "
                                        "kept to the lowest 2 GiB of addresses, as on Win32")
    if cuts:
        shutil.rmtree(output / "bin", ignore_errors=True)
        cmake.write(output, targets, package)
        for target in targets:
            if target.project.kind is Kind.PROGRAM:
                (job.folder / target.name).unlink(missing_ok=True)
        job.configure()
        log += job.make()
    write_text(output / "build.log", log)
    return log


def _port(options: argparse.Namespace, output: Path, headers: Path, package: Path) -> bool:
    projects = discover(Path(os.path.abspath(options.path)), options.configuration)
    readers = _read(projects, options, headers)
    originals = {path for reader in readers for path in reader.files}
    _prepare(output, originals | {project.path for project in projects})
    own_names = {name for reader in readers for path, file in reader.files.items()
                 if not reader.is_portable(path) for name in dialect.own_names(file.tokens)}
    safe = SafeNames()
    targets = [Copy(reader, output / "src" / safe.take(f"ported_{reader.project.name}"))
               .write(own_names) for reader in readers]
    programs = [target for target in targets if target.project.kind is Kind.PROGRAM]
    _name_programs(programs)
    for target in targets:
        target.system_libraries += options.libraries
    log = _compile(output, targets, package, options.jobs) if targets else ""

    problems = [error for project in projects for error in project.errors]
    problems += map(str, build.errors(log, set(map(str, originals))))
    failed = [target for target in programs if not (output / "bin" / target.file_name).exists()]
    if failed and not problems:
        problems.append(log)
    for project in projects:
        for note in project.notes:
            print(f"{project.name}: note: {note}", file=sys.stderr)
    for problem in problems:
        print(problem, file=sys.stdout if options.check else sys.stderr)
    if options.check:
        print(f"{len(problems)} found" if problems else "Nothing is missing")
        return not problems
    for target in programs:
        configuration = target.project.configuration and f" ({target.project.configuration})"
        print(f"Not built: {target.file_name}{configuration}" if target in failed
              else f"Built {output / 'bin' / target.file_name}{configuration}")
    if problems and targets:
        print(f"The compiler's own messages are in {output / 'build.log'}", file=sys.stderr)
    return not problems


def main(headers: Path, package: Path, version: str) -> int:
    """`headers` is the layer's folder, and `package` that of quern-config.cmake."""
    options = _parse(version)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with tempfile.TemporaryDirectory(prefix="quern-port-") as scratch:
            output = scratch if options.check else os.path.abspath(options.output)
            return 0 if _port(options, Path(output), headers, package) else 1
    except (PortError, OSError) as error:
        print(f"quern-port: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
