"""What the readers of project files produce, and the rest of the tool consumes."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inl")


class PortError(Exception):
    """Bad input. Its text is shown to the user."""


class Kind(Enum):
    PROGRAM = "PROGRAM"
    STATIC = "STATIC"
    SHARED = "SHARED"


@dataclass
class Source:
    path: Path
    is_c: bool
    defines: list[str] = field(default_factory=list)
    precompiled_header: str = ""  # Microsoft's compiler skips whatever precedes its #include.


@dataclass(eq=False)
class Project:
    name: str
    path: Path  # Its project file, or else its main source.
    root: Path  # Where to look for a header that its include paths do not find.
    kind: Kind = Kind.PROGRAM
    configuration: str = ""
    output_name: str = ""
    sources: list[Source] = field(default_factory=list)
    include_paths: list[Path] = field(default_factory=list)
    forced_includes: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)  # NAME or NAME=VALUE
    standard: int = 17
    conforms: bool = False  # Microsoft's compiler is told to keep to the standard.
    references: list[Path] = field(default_factory=list)  # Project files.
    libraries: list[str] = field(default_factory=list)  # As the project spells them.
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # Reasons why it cannot be built.


def choose_configuration(candidates: list[Project], wanted: str | None) -> Project:
    """Picks among the readings of one project file, one for each of its configurations.

    Authors often set up only the configuration that they use. So the one that is furthest from
    Visual Studio's template wins, and among equals Release and x64 do.
    """
    if wanted is not None:
        names = ", ".join(project.configuration for project in candidates)
        path = candidates[0].path
        candidates = [project for project in candidates
                      if f"{project.configuration}|".lower().startswith(f"{wanted}|".lower())]
        if not candidates:
            raise PortError(f"{path}: no configuration is called '{wanted}'; it has {names}")

    def merit(project: Project) -> tuple[bool, bool, int, bool, bool]:
        name = project.configuration.lower()
        settings = (len(project.include_paths) + len(project.forced_includes)
                    + (project.standard > 17) + ("UNICODE" not in project.defines)
                    + (project.kind is not Kind.PROGRAM))
        return not project.errors, "arm" not in name, settings, "release" in name, "x64" in name

    return max(candidates, key=merit)
