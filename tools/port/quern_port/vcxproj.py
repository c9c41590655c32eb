"""Reads a .vcxproj, or a .vcproj by first restating it as one."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from . import paths, vcproj
from .msbuild import Evaluation, Item, escape, read_xml, split
from .project import Kind, PortError, Project, Source, choose_configuration

_KINDS = {"staticlibrary": Kind.STATIC, "dynamiclibrary": Kind.SHARED}
_CHARACTER_SETS = {"unicode": ["UNICODE", "_UNICODE"], "multibyte": ["_MBCS"]}


def _options(metadata: dict[str, str], letter: str) -> list[str]:
    """The values of a compiler option such as /D among the additional options."""
    found = re.findall(rf'(?:^|\s)[/-]{letter}\s*("[^"]*"|\S+)',
                       metadata.get("additionaloptions", ""))
    return [value.strip('"') for value in found]


def _defines(metadata: dict[str, str]) -> list[str]:
    return split(metadata.get("preprocessordefinitions", "")) + _options(metadata, "D")


def _add_source(project: Project, item: Item) -> None:
    metadata = item.metadata
    for name in split(metadata.get("additionalincludedirectories", "")) + _options(metadata, "I"):
        _add_include_path(project, name)
    path = paths.find_file(project.path.parent, item.name)
    if Path(item.name.replace("\\", "/")).name.lower() == "sqlite3.c":
        project.libraries.append("sqlite3")
        project.notes.append(f"the system's SQLite takes the place of {item.name}")
    elif not path:
        project.errors.append(f"{project.path}: error: its source {item.name} does not exist")
    elif path.suffix.lower() not in (".h", ".hpp"):
        language = metadata.get("compileas", "").lower()
        is_c = language == "compileasc" or (path.suffix.lower() == ".c"
                                            and language != "compileascpp")
        header = metadata.get("precompiledheaderfile", "stdafx.h")
        project.sources.append(Source(
            path, is_c, [define for define in _defines(metadata) if define not in project.defines],
            header if metadata.get("precompiledheader", "").lower() == "use" else ""))


def _add_include_path(project: Project, name: str) -> None:
    # What shares only the root with the project began with an unknown property.
    path = paths.find(project.path.parent, name)
    if path and path not in project.include_paths and (
            name[0] not in "/\\" or path.parts[:2] == project.path.parts[:2]):
        project.include_paths.append(path)


def _read(path: Path, root: Element, solution_folder: Path, configuration: str) -> Project:
    name, _, platform = configuration.partition("|")
    build = Evaluation(path, root, {"configuration": name, "platform": platform,
                                    "solutiondir": escape(solution_folder) + "/"})
    compiler = build.definitions.get("ClCompile", {})
    kind = build.get("ConfigurationType").lower()
    project = Project(build.get("ProjectName") or path.stem, path, solution_folder,
                      _KINDS.get(kind, Kind.PROGRAM), configuration, build.get("TargetName"))
    character_set = _CHARACTER_SETS.get(build.get("CharacterSet").lower(), [])
    project.defines = character_set + _defines(compiler)
    project.forced_includes = split(compiler.get("forcedincludefiles", ""))
    if re.search(r"(stdcpp|std:c\+\+)(2|latest)", " ".join(compiler.values())):
        project.standard = 20
    project.conforms = compiler.get("conformancemode", "").lower() == "true"
    for item in build.items.get("ClCompile", []) if kind not in ("utility", "makefile") else []:
        if item.metadata.get("excludedfrombuild", "").lower() != "true":
            _add_source(project, item)
    for setting in "includepath", "externalincludepath":
        for folder in split(build.properties.get(setting, "")):
            _add_include_path(project, folder)
    for item in build.items.get("ProjectReference", []):
        reference = paths.find_file(path.parent, item.name)
        if reference:
            project.references.append(reference)
        else:
            project.notes.append(f"the project that it refers to, {item.name}, does not exist")
    for tool in "Link", "Lib":
        libraries = build.definitions.get(tool, {}).get("additionaldependencies", "")
        project.libraries += split(re.sub(r"(?i)(?<=\.lib)\s", ";", libraries))
    project.libraries += (item.name for item in build.items.get("Library", []))
    project.notes += (f"the import {name} does not exist" for name in build.missing_imports)
    return project


def read(path: Path, solution_folder: Path, configuration: str | None) -> Project:
    root = read_xml(path)
    if root.tag == "VisualStudioProject":
        root = vcproj.restate(root, path)
    if root.tag != "Project":
        raise PortError(f"{path}: this is not a Visual C++ project")
    names = [element.get("Include", "") for element in root.iter("ProjectConfiguration")]
    return choose_configuration([_read(path, root, solution_folder, name)
                                 for name in names or ["Release|x64", "Debug|x64"]], configuration)
