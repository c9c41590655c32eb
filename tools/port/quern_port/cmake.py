"""Writes the CMake project. quern_port_target(), in the installed package, holds the flags."""

from __future__ import annotations

import re
from pathlib import Path

from .project import Kind
from .target import Target, write_text


def quote(text: str) -> str:
    """An argument in which nothing is special. A newline after the opening is not part of it."""
    equals = "=" * (1 + max(map(len, re.findall(r"=+", text)), default=0))
    return f"[{equals}[" + "\n" * text.startswith("\n") + f"{text}]{equals}]"


def dependencies(target: Target, targets: list[Target]) -> list[Target]:
    """The libraries that it refers to or links by name, and theirs. A name may have the suffix of
    a configuration, as in Net_d.lib; failing an exact match, the longest beginning counts."""
    libraries = [other for other in targets if other.project.kind is not Kind.PROGRAM]
    found = [target]
    for user in found:
        wanted = [other for other in libraries if other.project.path in user.project.references]
        for written in user.project.libraries:
            stem = re.split(r"[\\/]", written.lower())[-1]
            matches = [(len(name), other.project.root == user.project.root, -order)
                       for order, other in enumerate(libraries)
                       for name in (other.project.name, other.project.output_name)
                       if name and stem.startswith(name.lower())]
            if matches:
                wanted.append(libraries[-max(matches)[2]])
        # A macro may hide the name, so a library whose header it includes counts too.
        if user is target and target.project.kind is Kind.PROGRAM and target.project.configuration:
            wanted += (other for other in libraries if other.project.kind is Kind.STATIC
                       and other.project.root == target.project.root
                       and any(other.project.path.parent in header.parents
                               and target.project.path.parent not in header.parents
                               for header in target.files))
        found += (other for other in dict.fromkeys(wanted) if other not in found)
    return found[1:]


def _describe(target: Target, targets: list[Target]) -> str:
    project = target.project
    needed = dependencies(target, targets)
    lines = [f"quern_port_target({target.name} {project.kind.value} STANDARD {project.standard}"]
    copy = ""
    if project.kind is Kind.PROGRAM:
        copy = f"quern_port_copy({target.name} {quote(target.file_name)})\n"
        if any(other.low_addresses for other in (target, *needed)):
            lines.append("LOW_ADDRESSES")
    # Twice, since static libraries may need each other.
    libraries = [other.name for other in needed] * 2 if project.kind is not Kind.STATIC else []
    libraries += (quote(name) for other in (target, *needed) for name in other.system_libraries)
    if libraries:
        lines.append("LIBRARIES " + " ".join(libraries))
    lines += ["SOURCES", *(f"  src/{target.name}/{source}" for source in target.sources)]
    return "\n  ".join(lines) + ")\n" + copy


def write(output: Path, targets: list[Target], package: Path) -> None:
    write_text(output / "CMakeLists.txt", "\n".join([f"""\
# Written by quern-port, which replaces this file and src/ when it is run again.
cmake_minimum_required(VERSION 3.21)
project(ported C CXX)

set(quern_DIR {quote(str(package))} CACHE PATH "The folder of quern-config.cmake")
find_package(quern REQUIRED)
include("${{quern_DIR}}/quern-port.cmake")
""", *(_describe(target, targets) for target in targets)]))
