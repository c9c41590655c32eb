"""Finds and reads every file that a project includes, searching as Microsoft's compiler does."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import AbstractSet

from . import encoding, lexer, names, paths
from .lexer import Token
from .project import HEADER_SUFFIXES, Project


@dataclass
class Include:
    token: Token
    target: Path | str  # One of the program's files, or the name of one of the system's.
    known: bool = True  # False if the system may not have it either.


@dataclass
class File:
    tokens: list[Token]
    includes: list[Include] = field(default_factory=list)


class Reader:
    def __init__(self, project: Project, layer_headers: AbstractSet[str], code_page: str | None):
        self.project, self.layer_headers = project, layer_headers
        self.files: dict[Path, File] = {}
        self.top = Path(os.path.commonpath([project.root, project.path.parent]))
        sources = [source.path for source in project.sources]
        headers = (path for folder in {source.parent for source in sources}
                   for path in paths.expand(folder, "*") if path.suffix.lower() in HEADER_SUFFIXES)
        self.code_page = code_page or encoding.guess_code_page(
            map(encoding.read_bytes, [*sources, *sorted(headers)]))
        self.forced = [self.resolve(f'"{name}"', [project.path.parent])[0]
                       for name in project.forced_includes]
        for path in *self.forced, *sources:
            if isinstance(path, Path):
                self._read(path)

    def resolve(self, written: str, includers: list[Path]) -> tuple[Path | str, bool]:
        """`includers` are the folders of the files that are open, the innermost first."""
        name = "/".join(filter(None, written[1:-1].strip().replace("\\", "/").split("/")))
        lower = name.lower()
        if lower.startswith("boost/"):  # It is portable, so the system's copy is the better one.
            return lower, False
        for folder in (includers if written[0] == '"' else []) + self.project.include_paths:
            path = paths.find_file(folder, written[1:-1])
            if path:
                return path, True
        lower = names.RENAMED_HEADERS.get(lower, lower)
        if lower in self.layer_headers or lower in names.STANDARD_HEADERS or "." not in lower:
            return lower, "." in lower
        # The include path may name a folder on the author's machine.
        return paths.search(self.top, name, self.project.path) or name, False

    def is_portable(self, path: Path) -> bool:
        own = Path(os.path.commonpath([path, self.top]))
        return any(map(names.PORTABLE_LIBRARY.fullmatch, path.relative_to(own).parts))

    def _read(self, first: Path) -> None:
        waiting: list[tuple[Path, list[Path]]] = [(first, [])]
        while waiting:
            path, outer = waiting.pop()
            if path in self.files:
                continue
            text = encoding.decode(encoding.read_bytes(path), self.code_page)
            file = self.files[path] = File(lexer.scan(text))
            folders = list(dict.fromkeys([path.parent, *outer]))
            file.includes = [Include(token, *self.resolve(token.text, folders))
                             for token in file.tokens if token.kind == "header"]
            waiting += ((include.target, folders) for include in reversed(file.includes)
                        if isinstance(include.target, Path))
