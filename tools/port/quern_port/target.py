"""Writes a project's translated copy: one flat folder, whose files have plain names."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import AbstractSet

from . import lexer, names, preprocessor
from .includes import File, Include, Reader
from .literals import Literals
from .paths import SafeNames
from .project import Project, Source
from .translate import translate, translate_define

MISSING_HEADER = "no such header:"
_PRELUDE = "quern_prelude.h"


@dataclass(eq=False)
class Target:
    """A project as CMake is told of it."""
    project: Project
    name: str  # Also the name of its folder.
    sources: list[str]
    system_libraries: list[str]
    files: set[Path]  # The originals of its sources and headers.
    file_name: str = ""
    low_addresses: bool = False


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="surrogateescape")


def _skip_to_precompiled_header(file: File, source: Source) -> None:
    def base(name: str) -> str:
        return re.split(r"[\\/]", name.strip('"<>'))[-1].lower()

    for include in file.includes if source.precompiled_header else []:
        if base(include.token.text) == base(source.precompiled_header):
            skipped = [token for token in file.tokens if token.line < include.token.directive]
            if not any(token.text.startswith("if") for token in skipped):
                file.includes = file.includes[file.includes.index(include):]
                for token in skipped:
                    token.erase()
            return


def _headers_for(words: set[str], table: dict[str, str]) -> list[str]:
    return sorted({table[word] for word in words if word in table})


class Copy:
    def __init__(self, reader: Reader, folder: Path):
        self.reader, self.folder = reader, folder
        self.safe = SafeNames()
        self.safe.take(Path(_PRELUDE).stem, ".h")
        self.sources = {source.path: source for source in reader.project.sources}
        self.names = {path: self.safe.take(path.stem, self._suffix(path)) for path in reader.files}
        own = [file.tokens for path, file in reader.files.items() if not reader.is_portable(path)]
        self.words = {token.text for tokens in own for token in tokens}
        self.qualified = {name.text for tokens in own for scope, name in zip(tokens, tokens[2:])
                          if scope.text == "std"}
        self.literals = None if reader.project.conforms else Literals(own)
        self.packs = "pack" in self.words

    def _suffix(self, path: Path) -> str:
        source = self.sources.get(path)
        return path.suffix if not source else ".c" if source.is_c else ".cpp"

    def _header(self, target: Path | str) -> str:
        return f'"{self.names[target]}"' if isinstance(target, Path) else f"<{target}>"

    def _include(self, path: Path, include: Include) -> str:
        """One of the system's headers may go through a file of its own. That shields it from the
        program's `#pragma pack`, as Microsoft's shield themselves, and lets the compiler go on to
        the other errors if it is missing."""
        header = self._header(include.target)
        if isinstance(include.target, Path) or not self.packs and (
                include.known or "." not in header):
            return header
        name = self.safe.take(f"include_{include.target}", ".h")
        write_text(self.folder / name, f"""#if __has_include({header})
#pragma pack(push)
#pragma pack()
#include {header}
#pragma pack(pop)
#else
#line {include.token.line} {lexer.quote(str(path))}
#error {MISSING_HEADER} {header}
#endif
""")
        return f'"{name}"'

    def _prelude(self) -> str:
        implied = (_headers_for(self.words, names.IMPLIED_HEADERS)
                   + _headers_for(self.qualified, names.QUALIFIED_HEADERS))
        if self.words & {"ifstream", "ofstream", "fstream"}:
            implied.append("quern_file_streams.h")
        if self.qualified & names.FORMATTING:
            implied.append("quern_format.h")
        if any(names.EVERYWHERE.get(word, "").startswith("quern_w") and word != "wchar_t"
               or word in ("wostream", "wistream") or word.startswith("basic_") and "stream" in word
               for word in self.words):
            implied.append("quern_wide_streams.h")
        return "".join([
            "#pragma once\n", *map(translate_define, self.reader.project.defines),
            "#ifdef __cplusplus\n", *(f"#include <{header}>\n" for header in implied), "#endif\n",
            "#include <quern_port.h>\n",
            *(f"#include <{header}>\n"
              for header in _headers_for(self.words, names.IMPLIED_C_HEADERS)),
            *(f"#include {self._header(target)}\n" for target in self.reader.forced)])

    def write(self, own_names: AbstractSet[str]) -> Target:
        project = self.reader.project
        self.folder.mkdir(parents=True)
        write_text(self.folder / _PRELUDE, self._prelude())
        if self.words & names.NEEDS_CXX20:
            project.standard = 20
        libraries = ["sqlite3"] if "sqlite3" in project.libraries else []
        for path, file in self.reader.files.items():
            project.libraries += preprocessor.linked_libraries(file.tokens)
            start = ""
            if path in self.sources:
                _skip_to_precompiled_header(file, self.sources[path])
                start = "".join(map(translate_define, self.sources[path].defines))
                start += f'#include "{_PRELUDE}"\n'
            for include in file.includes:
                include.token.text = self._include(path, include)
                libraries += names.SYSTEM_LIBRARIES.get(str(include.target), [])
            text = (lexer.join(file.tokens) if self.reader.is_portable(path)
                    else translate(file.tokens, own_names, self.literals))
            write_text(self.folder / self.names[path],
                       f"{start}#line 1 {lexer.quote(str(path))}\n{text}\n")
        return Target(project, self.folder.name, [self.names[path] for path in self.sources],
                      list(dict.fromkeys(libraries)), set(self.names))
