"""Restates a project of Visual Studio 2008 or earlier in MSBuild's terms."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from . import paths
from .msbuild import escape, read_xml
from .project import SOURCE_SUFFIXES

_TOOLS = {"VCCLCompilerTool": "ClCompile", "VCLinkerTool": "Link", "VCLibrarianTool": "Lib"}
_LISTS = ("AdditionalIncludeDirectories", "PreprocessorDefinitions", "ForcedIncludeFiles",
          "AdditionalDependencies")
_CHOICES = {
    "ConfigurationType": {"2": "DynamicLibrary", "4": "StaticLibrary", "10": "Utility"},
    "CharacterSet": {"1": "Unicode", "2": "MultiByte"},
    "CompileAs": {"1": "CompileAsC", "2": "CompileAsCpp"},
    "UsePrecompiledHeader": {"2": "Use"},
}
_RENAMED = {"UsePrecompiledHeader": "PrecompiledHeader",
            "PrecompiledHeaderThrough": "PrecompiledHeaderFile"}


def _condition(configuration: Element) -> dict[str, str]:
    return {"Condition": f"'$(Configuration)|$(Platform)'=='{escape(configuration.get('Name'))}'"}


def _copy_settings(old: Element, new: Element, condition: dict[str, str]) -> None:
    for name, value in old.attrib.items():
        if name in _LISTS:
            value = re.sub(r"[,;]", ";", value).replace('\\"', '"') + f";%({name})"
        value = _CHOICES.get(name, {}).get(value, value)
        SubElement(new, _RENAMED.get(name, name), condition).text = value


def restate(old: Element, path: Path) -> Element:
    root = Element("Project")
    properties, items = SubElement(root, "PropertyGroup"), SubElement(root, "ItemGroup")
    SubElement(properties, "ProjectName").text = escape(old.get("Name", path.stem))
    for configuration in old.iterfind("Configurations/Configuration"):
        SubElement(items, "ProjectConfiguration", Include=configuration.get("Name", ""))
        condition = _condition(configuration)
        sheets = (paths.find_file(path.parent, name)
                  for name in configuration.get("InheritedPropertySheets", "").split(";"))
        for settings in [*(read_xml(sheet) for sheet in sheets if sheet), configuration]:
            _copy_settings(settings, properties, condition)
            group = SubElement(root, "ItemDefinitionGroup", condition)
            for tool in settings.iterfind("Tool"):
                name = _TOOLS.get(tool.get("Name", ""), "Other")
                _copy_settings(tool, SubElement(group, name), {})
    for file in old.iter("File"):
        name = file.get("RelativePath", "")
        if name.lower().endswith(SOURCE_SUFFIXES):
            item = SubElement(items, "ClCompile", Include=escape(name))
            for configuration in file.iterfind("FileConfiguration"):
                for settings in configuration, *configuration.iterfind("Tool"):
                    _copy_settings(settings, item, _condition(configuration))
    return root
