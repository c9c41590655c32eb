"""The installed quern-port, as its users run it."""

import os
from xml.sax.saxutils import escape

from quern_port.msbuild import escape as escape_for_msbuild
from support import FolderTest, compiler_settings, installed_tool, run, solution, vcxproj

MAIN = "int main(void) { return 0; }\n"


def as_xml(text: str) -> str:
    return escape(escape_for_msbuild(text), {'"': "&quot;"})


class Command(FolderTest):
    def test_a_solution_builds_unchanged_and_leaves_a_project_that_builds_alone(self) -> None:
        self.write("Réseau Lib/Net.H", "const wchar_t *greeting(void);\r\n")
        self.write("Réseau Lib/net.c", '#include "net.h"\r\n// 인사말을 돌려준다\r\n'
                   'const wchar_t *greeting(void) { return L"안녕"; }'.encode("cp949"))
        self.write("Réseau Lib/net.vcxproj", vcxproj("NET.c", kind="StaticLibrary"))
        self.write("App/main.c", r'''#include <TCHAR.H>
            #include "..\réseau lib\net.h"
            int _tmain(void) { _tprintf(_T("%s é %d\n"), greeting(), LEVEL); return 0; }
            '''.encode("utf-16"))
        self.write("App/Mon serveur é.vcxproj", vcxproj("main.c", body=r"""
            <PropertyGroup><CharacterSet>Unicode</CharacterSet></PropertyGroup>
            <ItemGroup><ProjectReference Include="..\Réseau Lib\net.vcxproj" /></ItemGroup>"""
                   + compiler_settings(PreprocessorDefinitions="LEVEL=3")))
        path = self.write("all.sln", solution(r"App\Mon serveur é.vcxproj"))

        def contents() -> object:
            return {file: file.is_file() and file.read_bytes() for file in self.folder.rglob("*")}

        before = contents()
        self.assert_ports(path)
        self.assert_prints("Mon serveur é", "안녕 é 3\n")
        self.assertEqual(contents(), before)

        self.output = self.output.rename(self.output.with_name("kept"))
        (self.output / "bin" / "Mon serveur é").unlink()
        cmake, build = os.environ["QUERN_TEST_CMAKE"], self.output / "own"
        for arguments in ("-S", self.output, "-B", build), ("--build", build):
            result = run(cmake, *arguments)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assert_prints("Mon serveur é", "안녕 é 3\n")

    def test_names_and_defines_stay_text(self) -> None:
        name = ''' a]] ]=]) message(FATAL_ERROR "x") ${B};$<C> $(D) `e` #'é'''
        names = [name.strip(), "SOURCES", "OFF"]
        self.write(name.strip() + ".c", "int main(void) { puts(TEXT_); return 0; }\n")
        for index, project in enumerate(names):
            self.write(f"{index}.vcxproj", vcxproj(
                as_xml(name + ".c"),
                body=f"<PropertyGroup><ProjectName>{as_xml(project)}</ProjectName></PropertyGroup>"
                + compiler_settings(PreprocessorDefinitions=as_xml('TEXT_="${A};$<B> #]]"'))))
        self.assert_ports(self.folder)
        self.assertCountEqual(os.listdir(self.output / "bin"), names)
        self.assert_prints(names[0], "${A};$<B> #]]\n")

    def test_check_lists_all_that_is_lacking_at_the_original_lines(self) -> None:
        header = self.write("Mes outils é.h", "\n#include <NoSuchSdk.h>\n")
        first = self.write("a.c", '#include <windows.h>\n#include "mes outils é.h"\n'
                           "int main(void) {\n    CreateMailslotA(0);\n    return WM_PAINT;\n}\n")
        second = self.write("b.c", "#include <windows.h>\n\nHBRUSH brush;\n".encode("utf-16"))
        result = run(installed_tool(), "--check", self.folder)
        self.assertEqual(result.stdout.splitlines(), [
            f"{header}:2: error: the header <NoSuchSdk.h> is not provided",
            f"{first}:4: error: CreateMailslotA is not provided",
            f"{first}:5: error: WM_PAINT is not provided",
            f"{second}:3: error: HBRUSH is not provided", "4 found"])
        self.assertEqual(result.returncode, 1)
        self.assertEqual(len(os.listdir(self.folder)), 3)

    def test_check_passes_a_program_that_lacks_nothing(self) -> None:
        result = run(installed_tool(), "--check", self.write("a.c", MAIN))
        self.assertEqual((result.returncode, result.stdout), (0, "Nothing is missing\n"))

    def test_a_failed_run_leaves_no_program_from_an_earlier_one(self) -> None:
        self.assert_ports(self.write("a.c", MAIN))
        result = self.port(self.write("a.c", "int absent(void);\nint main(void) { absent(); }\n"))
        self.assertEqual(result.returncode, 1)
        self.assertIn("a.c:2: error: absent is not defined", result.stderr)
        self.assertFalse((self.output / "bin" / "a").exists())

    def test_files_that_it_did_not_write_are_never_replaced(self) -> None:
        source = self.write("src/a.c", MAIN)
        self.output = self.folder
        result = self.port(source)
        self.assertEqual(result.returncode, 2)
        self.assertIn("src would be overwritten", result.stderr)
        self.assertEqual(source.read_text(), MAIN)

    def test_bad_options_name_the_cause(self) -> None:
        source = self.write("a.c", MAIN)
        for options, cause in [([], "give --output"), (["--check", "-j0"], "at least 1"),
                               (["--check", "--code-page", "7"], "unknown code page '7'")]:
            result = run(installed_tool(), source, *options)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)
