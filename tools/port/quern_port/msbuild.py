"""Evaluates an MSBuild file for one configuration: properties, imports, and then items.

Targets and tasks are never run. Names of properties and metadata are kept in lower case.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from . import conditions, paths
from .encoding import read_text
from .project import PortError

_LONGEST_VALUE = 1 << 20
_DEEPEST = 50


def read_xml(path: Path) -> Element:
    """The root element, with no namespaces in the tags."""
    text = re.sub(r"^\s*<\?xml[^>]*>", "", read_text(path))
    if "<!ENTITY" in text:
        raise PortError(f"{path}: a project file cannot declare entities")
    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        raise PortError(f"{path}: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def split(value: str) -> list[str]:
    """The entries of a list, where %3B is a semicolon within one."""
    return [unquote(entry.strip()) for entry in value.split(";") if entry.strip()]


def escape(text: object) -> str:
    return re.sub(r"[%;$*?@']", lambda match: f"%{ord(match[0]):02X}", str(text))


@dataclass
class Item:
    name: str  # As written, or the full path if a wildcard found it.
    metadata: dict[str, str]


class Evaluation:
    def __init__(self, path: Path, root: Element, given: dict[str, str]):
        self.folder = path.parent
        self.properties = {
            "projectname": escape(path.stem), "msbuildprojectname": escape(path.stem),
            "projectdir": escape(self.folder) + "/", "msbuildprojectdirectory": escape(self.folder),
            "visualstudioversion": "17.0", "os": "Windows_NT", **given}
        self.definitions: dict[str, dict[str, str]] = {}
        self.items: dict[str, list[Item]] = {}
        self.missing_imports: list[str] = []
        self._given = given
        self._file = path
        self._imported = {path}
        self._groups: list[tuple[Path, Element]] = []
        for folder in path.parents:
            shared = paths.find_file(folder, "Directory.Build.props")
            if shared:
                self._import(shared, 0)
                break
        self._read(root, 0)
        for tag, read in ("ItemDefinitionGroup", self._define), ("ItemGroup", self._add):
            for self._file, group in self._groups:
                if group.tag == tag and self._holds(group):
                    for element in filter(self._holds, group):
                        read(element)

    def get(self, name: str) -> str:
        return unquote(self.properties.get(name.lower(), ""))

    def _expand(self, text: str, metadata: dict[str, str] | None = None) -> str:
        size = 0

        def value(match: re.Match[str]) -> str:
            nonlocal size
            name = match[2].lower()
            if name == "msbuildthisfiledirectory":
                return escape(self._file.parent) + "/"
            found = (self.properties if match[1] == "$" else metadata or {}).get(name, "")
            size += len(found)
            if size > _LONGEST_VALUE:
                raise PortError(f"{self._file}: {match[0]} makes a value longer than 1 MiB")
            return found

        return re.sub(r"([$%])\(([\w.-]+)\)", value, text).strip()

    def _holds(self, element: Element) -> bool:
        try:
            return conditions.holds(element.get("Condition", ""),
                                    lambda text: unquote(self._expand(text)),
                                    lambda name: bool(paths.find(self.folder, name)))
        except PortError as error:
            raise PortError(f"{self._file}: {error}") from None

    def _import(self, path: Path, depth: int) -> None:
        if path not in self._imported:
            self._imported.add(path)
            outer, self._file = self._file, path
            self._read(read_xml(path), depth + 1)
            self._file = outer

    def _read(self, parent: Element, depth: int) -> None:
        if depth > _DEEPEST:
            raise PortError(f"{self._file}: elements or imports are nested too deeply")
        for element in parent:
            if element.tag in ("ItemDefinitionGroup", "ItemGroup"):
                self._groups.append((self._file, element))
            elif element.tag == "PropertyGroup" and self._holds(element):
                for child in filter(self._holds, element):
                    if child.tag.lower() not in self._given:
                        self.properties[child.tag.lower()] = self._expand(child.text or "")
            elif element.tag == "ImportGroup" and self._holds(element):
                self._read(element, depth + 1)
            elif element.tag == "Choose":
                for branch in filter(self._holds, element):
                    self._read(branch, depth + 1)
                    break
            elif element.tag == "Import" and self._holds(element):
                written = element.get("Project", "")
                if re.match(r"\$\((VCTargetsPath|UserRootDir|MSBuild\w+Path)", written, re.I):
                    continue
                found = paths.expand(self._file.parent, unquote(self._expand(written)))
                for path in found:
                    self._import(path, depth)
                if not found:
                    self.missing_imports.append(written)

    def _set_metadata(self, element: Element, metadata: dict[str, str]) -> dict[str, str]:
        for child in filter(self._holds, element):
            metadata[child.tag.lower()] = self._expand(child.text or "", metadata)
        return metadata

    def _define(self, element: Element) -> None:
        self._set_metadata(element, self.definitions.setdefault(element.tag, {}))

    def _names(self, element: Element, attribute: str) -> list[str]:
        names: list[str] = []
        for name in split(self._expand(element.get(attribute, ""))):
            is_pattern = re.search(r"[*?]", name)
            names += map(str, paths.expand(self.folder, name)) if is_pattern else [name]
        return names

    def _key(self, name: str) -> str:
        return os.path.normpath(self.folder / name.replace("\\", "/")).lower()

    def _add(self, element: Element) -> None:
        items = self.items.setdefault(element.tag, [])
        excluded, removed, updated = ({self._key(name) for name in self._names(element, attribute)}
                                      for attribute in ("Exclude", "Remove", "Update"))
        if removed or updated:
            items[:] = [item for item in items if self._key(item.name) not in removed]
            for item in items:
                if self._key(item.name) in updated:
                    self._set_metadata(element, item.metadata)
        for name in self._names(element, "Include"):
            if self._key(name) not in excluded:
                defaults = dict(self.definitions.get(element.tag, {}))
                items.append(Item(name, self._set_metadata(element, defaults)))
