"""Finding files by their Windows names: either slash, and any letter case."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

OUTPUT_MARK = ".quern-port"  # A file in each folder that this tool has written.


@lru_cache(maxsize=None)
def _entries(folder: Path) -> dict[str, list[str]]:
    try:
        names = sorted(os.listdir(folder))
    except (OSError, ValueError):
        names = []
    entries: dict[str, list[str]] = {}
    for name in names:
        entries.setdefault(name.lower(), []).append(name)
    return entries


def find(folder: Path, name: str) -> Path | None:
    """The file or folder that `name` means in `folder`. An exact spelling is preferred."""
    name = name.strip().strip('"').replace("\\", "/")
    path = Path(os.path.normpath(folder / name))
    if os.path.exists(path):
        return path
    found = Path(path.anchor)
    for part in path.parts[1:]:
        if not os.path.exists(found / part):
            spellings = _entries(found).get(part.lower().rstrip(". "))
            if not spellings:
                return None
            part = spellings[0]
        found /= part
    return found if os.path.exists(found) else None


def find_file(folder: Path, name: str) -> Path | None:
    path = find(folder, name)
    return path if path and path.is_file() else None


@lru_cache(maxsize=None)
def files_under(root: Path) -> list[Path]:
    """Every file, but those in hidden folders and in this tool's own output."""
    files: list[Path] = []
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(".")
                            and not os.path.exists(os.path.join(folder, name, OUTPUT_MARK)))
        files += (Path(folder, name) for name in sorted(names))
    return files


@lru_cache(maxsize=None)
def _by_name(root: Path) -> dict[str, list[Path]]:
    index: dict[str, list[Path]] = {}
    for path in files_under(root):
        index.setdefault(path.name.lower(), []).append(path)
    return index


def search(root: Path, name: str, near: Path) -> Path | None:
    """The file under `root` whose path ends in `name`, and has the most in common with `near`."""
    parts = [part for part in name.lower().replace("\\", "/").split("/") if part.strip(".")]
    matches = [path for path in _by_name(root).get(parts[-1] if parts else "", [])
               if path.as_posix().lower().endswith("/" + "/".join(parts))]
    if not matches:
        return None
    return max(matches, key=lambda path: (len(os.path.commonpath([path, near])), -len(path.parts)))


def expand(folder: Path, pattern: str) -> list[Path]:
    """The files that match a pattern of MSBuild's, with `*`, `?` and `**`."""
    def walk(place: Path, parts: list[str]) -> list[Path]:
        if not parts:
            return [place] if place.is_file() else []
        if parts[0] == "**":
            folders = dict.fromkeys([place, *(up for path in files_under(place)
                                              for up in path.parents if place in up.parents)])
            return [path for below in folders for path in walk(below, parts[1:] or ["*"])]
        if not re.search(r"[*?]", parts[0]):
            exact = find(place, parts[0] or "/")
            return walk(exact, parts[1:]) if exact else []
        wanted = parts[0].lower().replace("[", "[[]")
        return [path for name, spellings in _entries(place).items() if fnmatchcase(name, wanted)
                for path in walk(place / spellings[0], parts[1:])]

    return walk(folder, re.split(r"[\\/]+", pattern))


class SafeNames:
    """Gives out distinct names that need no quoting in C, CMake, Make or a shell."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, stem: str, suffix: str = "") -> str:
        stem = re.sub(r"[^A-Za-z0-9_]", "_", stem)[:100]
        suffix = re.sub(r"[^A-Za-z0-9_.]", "_", suffix)[:20]
        name, count = stem + suffix, 1
        while name.lower() in self._taken:
            count += 1
            name = f"{stem}_{count}{suffix}"
        self._taken.add(name.lower())
        return name
