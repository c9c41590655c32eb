"""Runs CMake, and reads what the compiler and the linker say."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .project import PortError
from .target import MISSING_HEADER

_PLACE = r"(?P<file>/[^\n]*?):(?P<line>\d+)"
_ERROR = re.compile(_PLACE + r"(?::\d+)?: (?:fatal )?error: (?P<text>.*)")
_CONTEXT = re.compile(r"(?:In file included from | +from )?" + _PLACE + r"(?::\d+)?[:,]")
_UNDEFINED = re.compile(r"(?:\S*ld: )?(?:" + _PLACE + r")?.*undefined reference to `(?P<name>.*)'")
_CUT_POINTER = re.compile(
    _PLACE + r":\d+: warning: .*(loses precision|pointer-to-(int|enum)-cast|-Wmicrosoft-cast.*small"
    r"|integer from pointer without|pointer to integer conversion|conversion from '[^']*\*' .*to '"
    r"[^*]*' \[-fpermissive)")
_LACKING = re.compile(
    r"(?:undeclared identifier|unknown type name|implicit declaration of function|no template named"
    r"|undeclared function|no (?:member|type) named|has no member named) '([^']+)'"
    r"|'([^']+)' (?:was not declared|undeclared|does not name a type|has not been declared)")
_ONE_TYPE = re.compile(r"redeclared|redefinition of|cannot be overloaded")


@dataclass(frozen=True, order=True)
class Finding:
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.text}" if self.file else self.text


def _run(command: list[str], environment: dict[str, str]) -> tuple[bool, str]:
    try:
        result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, check=False,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except OSError as error:
        raise PortError(f"cannot run {command[0]}: {error.strerror}") from None
    return result.returncode == 0, result.stdout.decode(errors="surrogateescape")


class Build:
    def __init__(self, output: Path, jobs: int):
        self.output, self.jobs = output, jobs
        self.folder = output / "build"
        self.environment = {**os.environ, "LC_ALL": "C"}
        # Clang accepts much more of Microsoft's dialect than GCC does.
        if shutil.which("clang++") and not {"CC", "CXX"} & set(os.environ):
            self.environment.update(CC="clang", CXX="clang++")
        self.ninja = bool(shutil.which("ninja"))

    def configure(self) -> None:
        generator = "Ninja" if self.ninja else "Unix Makefiles"
        done, log = _run(["cmake", "-S", str(self.output), "-B", str(self.folder), "-G", generator],
                         self.environment)
        if not done:
            raise PortError(f"CMake could not configure {self.output}:\n{log}")

    def make(self) -> str:
        """Builds all that can be built, and returns the log."""
        return _run(["cmake", "--build", str(self.folder), "--parallel", str(self.jobs), "--",
                     *(["-k", "0"] if self.ninja else ["-k"])], self.environment)[1]


def cut_pointers(log: str) -> list[Finding]:
    """The places where a pointer is converted to a narrower integer."""
    found = filter(None, map(_CUT_POINTER.match, log.splitlines()))
    return sorted({Finding(match["file"], int(match["line"]), "") for match in found})


def _explain(text: str) -> str:
    lacking = _LACKING.search(text)
    if lacking:
        return f"error: {lacking[1] or lacking[2]} is not provided"
    if MISSING_HEADER in text:
        return f"error: the header{text.partition(MISSING_HEADER)[2]} is not provided"
    if _ONE_TYPE.search(text) and "different type" not in text:
        text += " (LONG, long and int are one type here, and so are DWORD, ULONG and UINT)"
    return f"error: {text}"


def errors(log: str, originals: set[str]) -> list[Finding]:
    """One in a header of the system's is put at the nearest line of the program that led to it."""
    lines = log.splitlines()
    found = set()
    for index, line in enumerate(lines):
        error, undefined = _ERROR.match(line), _UNDEFINED.match(line)
        if error:
            near = [line, *lines[index + 1:index + 40], *reversed(lines[max(index - 40, 0):index])]
            place = next((match for match in map(_CONTEXT.match, near)
                          if match and match["file"] in originals), error)
            found.add(Finding(place["file"], int(place["line"]), _explain(error["text"])))
        elif undefined:
            found.add(Finding(undefined["file"] or "", int(undefined["line"] or 0),
                              f"error: {undefined['name']} is not defined"))
        elif re.search(r"multiple definition of|cannot find -l|^CMake Error", line):
            found.add(Finding("", 0, f"error: {line}"))
    return sorted(found)
