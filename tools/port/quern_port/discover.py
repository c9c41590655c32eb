"""Turns the path that the user gave into projects."""

from __future__ import annotations

import re
from pathlib import Path

from . import lexer, paths, vcxproj
from .encoding import read_text
from .project import SOURCE_SUFFIXES, Kind, PortError, Project, Source

_PROJECT_SUFFIXES = (".vcxproj", ".vcproj")
_SOLUTION_SUFFIXES = (".sln", ".slnx")
_ENTRY_POINTS = ("main", "wmain", "_tmain")


def solution_entries(text: str) -> list[str]:
    """The C and C++ project files that a .sln or .slnx names."""
    found = re.findall(r'^[ \t]*Project\("[^"\n]*"\)[ \t]*=[ \t]*"[^\n]*?",[ \t]*"([^"\n]*)"'
                       r'|<Project\s+Path="([^"\n]*)"', text, re.M)
    return [old or new for old, new in found if (old or new).lower().endswith(_PROJECT_SUFFIXES)]


def _members(solution: Path) -> list[Path]:
    found = (paths.find_file(solution.parent, name)
             for name in solution_entries(read_text(solution)))
    return [path for path in found if path]


def _solution_folder(project: Path) -> Path:
    """That of the nearest solution that has the project, or else the project's own."""
    for folder in project.parents:
        if any(project in _members(solution) for solution in paths.expand(folder, "*.sln")):
            return folder
    return project.parent


def _read_projects(files: dict[Path, Path], configuration: str | None) -> list[Project]:
    """Reads each file, given with its solution's folder, and those that they refer to."""
    projects: dict[Path, Project] = {}
    waiting = list(files.items())
    for path, folder in waiting:
        if path not in projects:
            projects[path] = vcxproj.read(path, folder, configuration)
            waiting += ((reference, folder) for reference in projects[path].references)
    return [project for project in projects.values() if project.sources or project.errors]


def _has_entry_point(path: Path) -> bool:
    tokens = lexer.scan(read_text(path))
    return any(name.text in _ENTRY_POINTS and after.text == "(" and not name.directive
               and before.text not in ("::", ".", "->", "return", "=", ";", "{")
               for before, name, after in zip([tokens[-1], *tokens], tokens, tokens[1:]))


def _loose_project(name: str, path: Path, root: Path, files: list[Path]) -> Project:
    return Project(name, path, root,
                   sources=[Source(file, file.suffix.lower() == ".c") for file in files])


def _companions(main: Path) -> list[Path]:
    """The source of the same name beside each header that `main` includes, and so on."""
    files, sources = [main], [main]
    included = set()
    for file in files:
        for name in re.findall(r'#[ \t]*include[ \t]*"([^"\n]+)"', read_text(file)):
            header = paths.find_file(file.parent, name)
            if header and header not in included:
                included.add(header)
                beside = (paths.find_file(header.parent, header.stem + suffix)
                          for suffix in SOURCE_SUFFIXES)
                new = [path for path in beside
                       if path and path not in sources and not _has_entry_point(path)]
                sources += new
                files += [header, *new]
    return [path for path in sources if path == main or path not in included]


def _loose_programs(folder: Path) -> list[Project]:
    """A program for each source with a main. It has the others in a library, in which those that
    it plainly uses come first, and those that belong to another program's folder are left out."""
    files = [path for path in paths.files_under(folder) if path.suffix.lower() in SOURCE_SUFFIXES
             and "CMakeFiles" not in path.parts]
    mains = [path for path in files if _has_entry_point(path)]
    others = [path for path in files if path not in mains]
    if len(mains) == 1:
        return [_loose_project(mains[0].stem, mains[0], folder, mains + others)]
    homes = {main.parent for main in mains}
    projects: list[Project] = []
    for main in mains:
        own = _companions(main)
        program = _loose_project(main.stem, main, folder, own)
        rest = [path for path in others if path not in own
                and (path.parent == main.parent or path.parent not in homes)]
        projects.append(program)
        if rest:
            library = _loose_project(f"{main.stem} library", main / "library", folder, rest)
            library.kind = Kind.STATIC
            program.references.append(library.path)
            projects.append(library)
    return projects


def _folder(folder: Path, configuration: str | None) -> list[Project]:
    files = paths.files_under(folder)
    solutions = sorted((path for path in files if path.suffix.lower() in _SOLUTION_SUFFIXES),
                       key=lambda path: len(path.parts))
    homes = {member: solution.parent for solution in solutions for member in _members(solution)}
    found = {path: homes.get(path) or _solution_folder(path) for path in files
             if path.suffix.lower() == ".vcxproj"
             or (path.suffix.lower() == ".vcproj" and path.with_suffix(".vcxproj") not in files)}
    return _read_projects(found, configuration) if found else _loose_programs(folder)


def discover(path: Path, configuration: str | None) -> list[Project]:
    suffix = path.suffix.lower()
    if not path.exists():
        raise PortError(f"{path}: no such file or folder")
    if path.is_dir():
        projects = _folder(path, configuration)
    elif suffix in _SOLUTION_SUFFIXES:
        projects = _read_projects(dict.fromkeys(_members(path), path.parent), configuration)
        for name in solution_entries(read_text(path)):
            if not paths.find_file(path.parent, name):
                projects.append(Project(name, path, path.parent, errors=[
                    f"{path}: error: its project {name} does not exist"]))
    elif suffix in _PROJECT_SUFFIXES:
        projects = _read_projects({path: _solution_folder(path)}, configuration)
    elif suffix in SOURCE_SUFFIXES:
        projects = [_loose_project(path.stem, path, path.parent, _companions(path))]
    else:
        raise PortError(f"{path}: give a .sln, a .vcxproj, a .vcproj, a folder or a source file")
    if not projects:
        raise PortError(f"{path}: found no C or C++ project, and no source with a main function")
    return projects
