"""Folders of Visual Studio's files, and the installed quern-port."""

from __future__ import annotations

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PATIENCE = 500  # Seconds. Only a failing test takes this long.


def vcxproj(*sources: str, body: str = "", kind: str = "Application") -> str:
    """A project with two configurations. `sources` and `body` are XML."""
    items = "".join(f'<ClCompile Include="{source}" />' for source in sources)
    return f"""<?xml version="1.0" encoding="utf-8"?>
<Project xmlns="http://schemas.microsoft.com/developer/msbuild/2003">
  <ItemGroup>
    <ProjectConfiguration Include="Debug|Win32" />
    <ProjectConfiguration Include="Release|x64" />
  </ItemGroup>
  <PropertyGroup><ConfigurationType>{kind}</ConfigurationType></PropertyGroup>
  <Import Project="$(VCTargetsPath)\\Microsoft.Cpp.props" />
  <ItemGroup>{items}</ItemGroup>
  {body}
</Project>
""".replace("\n", "\r\n")


def compiler_settings(condition: str = "", **settings: str) -> str:
    inner = "".join(f"<{name}>{value}</{name}>" for name, value in settings.items())
    return (f'<ItemDefinitionGroup Condition="{condition}"><ClCompile>{inner}</ClCompile>'
            "</ItemDefinitionGroup>")


def solution(*projects: str) -> str:
    return "\ufeff\r\nMicrosoft Visual Studio Solution File, Format Version 12.00\r\n" + "".join(
        f'Project("{{8BC9CEB8}}") = "name", "{path}", "{{{index}}}"\r\nEndProject\r\n'
        for index, path in enumerate(projects))


def run(*words: str | Path, **environment: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(words, capture_output=True, encoding="utf-8", timeout=PATIENCE,
                          stdin=subprocess.DEVNULL, env={**os.environ, **environment}, check=False)


@functools.lru_cache(maxsize=None)
def installed_tool() -> Path:
    prefix = tempfile.mkdtemp(prefix="quern prefix ")
    atexit.register(shutil.rmtree, prefix)
    result = run(os.environ["QUERN_TEST_CMAKE"], "--install", os.environ["QUERN_TEST_BUILD"],
                 "--prefix", prefix)
    assert result.returncode == 0, result.stderr
    return Path(prefix, "bin", "quern-port")


class FolderTest(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="quern é ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve() / "project"
        self.output = self.folder.with_name("sortie à")
        self.folder.mkdir()

    def write(self, name: str, content: str | bytes = "") -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def port(self, path: Path, *options: str,
             **environment: str) -> subprocess.CompletedProcess[str]:
        return run(installed_tool(), path, "--output", self.output, *options, **environment)

    def assert_ports(self, path: Path, *options: str, **environment: str) -> None:
        result = self.port(path, *options, **environment)
        self.assertEqual(result.returncode, 0, result.stderr)

    def assert_prints(self, program: str, expected: str) -> None:
        result = run(self.output / "bin" / program)
        self.assertEqual((result.stdout, result.stderr, result.returncode), (expected, "", 0))
