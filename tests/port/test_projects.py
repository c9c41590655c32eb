"""Reading solutions, projects, folders and the encodings that they are saved in."""

from __future__ import annotations

import unittest
from pathlib import Path

from quern_port import conditions, encoding
from quern_port.discover import discover
from quern_port.project import Kind, PortError, Project
from support import FolderTest, compiler_settings, solution, vcxproj

MAIN = "int main() { return 0; }\n"


class ProjectFiles(FolderTest):
    def read(self, text: str | bytes, configuration: str | None = None) -> Project:
        return discover(self.write("app.vcxproj", text), configuration)[0]

    def names(self, project: Project) -> list[str]:
        return [source.path.relative_to(self.folder).as_posix() for source in project.sources]

    def test_sources_are_found_in_any_letter_case_and_with_backslashes(self) -> None:
        self.write("Réseau Core/Main.CPP")
        self.write("util.c")
        project = self.read(vcxproj(r"réseau core\main.cpp", r".\UTIL.c"))
        self.assertEqual(self.names(project), ["Réseau Core/Main.CPP", "util.c"])
        self.assertEqual([source.is_c for source in project.sources], [False, True])

    def test_a_missing_source_is_named(self) -> None:
        self.assertRegex(self.read(vcxproj("gone.cpp")).errors[0], "gone.cpp does not exist")

    def test_wildcards_and_exclusions(self) -> None:
        for name in "a.cpp", "b/c.cpp", "b/old.cpp", "d.cpp":
            self.write(name)
        project = self.read(vcxproj(body=r"""<ItemGroup>
            <ClCompile Include="**\*.cpp" Exclude="b\old.cpp" />
            <ClCompile Update="d.cpp"><ExcludedFromBuild>true</ExcludedFromBuild></ClCompile>
            </ItemGroup>"""))
        self.assertEqual(self.names(project), ["a.cpp", "b/c.cpp"])

    def test_the_configuration_chooses_the_settings(self) -> None:
        self.write("a.cpp")
        text = vcxproj("a.cpp", body="".join(
            compiler_settings(f"'$(Configuration)'=='{name}'", PreprocessorDefinitions=define)
            for name, define in [("Debug", "_DEBUG"), ("Release", "NDEBUG;LIST=a%3Bb")]))
        self.assertEqual(self.read(text).defines, ["NDEBUG", "LIST=a;b"])
        self.assertEqual(self.read(text, "debug").defines, ["_DEBUG"])
        with self.assertRaisesRegex(PortError, r"'Final'; it has Debug\|Win32, Release\|x64"):
            self.read(text, "Final")

    def test_property_sheets_give_include_paths_and_the_character_set(self) -> None:
        self.write("app/a.cpp")
        self.write("Shared Code/a.h")
        self.write("common.props", "<Project><PropertyGroup><CharacterSet>Unicode</CharacterSet>"
                   "</PropertyGroup>" + compiler_settings(
                       AdditionalIncludeDirectories="$(SolutionDir)shared code") + "</Project>")
        self.write("app/app.vcxproj", vcxproj("a.cpp", body=r'<Import Project="..\Common.props"/>'))
        project, = discover(self.write("all.sln", solution(r"App\app.vcxproj")), None)
        self.assertEqual(project.include_paths, [self.folder / "Shared Code"])
        self.assertEqual(project.defines, ["UNICODE", "_UNICODE"])

    def test_references_are_followed_even_in_a_cycle(self) -> None:
        self.write("a.cpp")
        reference = '<ItemGroup><ProjectReference Include="{}.vcxproj" /></ItemGroup>'
        self.write("net.vcxproj", vcxproj("a.cpp", kind="StaticLibrary",
                                          body=reference.format("app")))
        app = self.write("app.vcxproj", vcxproj("a.cpp", body=reference.format("Net")))
        self.assertEqual([(project.name, project.kind) for project in discover(app, None)],
                         [("app", Kind.PROGRAM), ("net", Kind.STATIC)])

    def test_a_project_saved_as_utf16(self) -> None:
        self.write("서버.cpp")
        self.assertEqual(self.names(self.read(vcxproj("서버.cpp").encode("utf-16"))), ["서버.cpp"])

    def test_a_project_of_visual_studio_2008(self) -> None:
        self.write("a.cpp")
        project, = discover(self.write("old.vcproj", r"""<?xml version="1.0" encoding="gb2312"?>
            <VisualStudioProject Name="服务器程序"><Configurations>
            <Configuration Name="Debug|Win32" ConfigurationType="1" CharacterSet="2">
            <Tool Name="VCCLCompilerTool" PreprocessorDefinitions="A,B=2" /></Configuration>
            </Configurations><Files><Filter><File RelativePath=".\a.cpp" /></Filter></Files>
            </VisualStudioProject>""".encode("gbk")), None)
        self.assertEqual((project.name, project.defines, self.names(project)),
                         ("服务器程序", ["_MBCS", "A", "B=2"], ["a.cpp"]))

    def test_bad_projects_are_refused_with_the_cause(self) -> None:
        doubling = "<PropertyGroup><A>x</A>" + "<A>$(A)$(A)</A>" * 60 + "</PropertyGroup>"
        for text, cause in [("<Project><ItemGroup>", "no element found: line 1"),
                            ("<html />", "not a Visual C"),
                            ('<!DOCTYPE a [<!ENTITY b "c">]><Project />', "entities"),
                            (vcxproj(body=doubling), "longer than 1 MiB"),
                            (vcxproj(body="<ImportGroup>" * 99 + "</ImportGroup>" * 99), "nested"),
                            (vcxproj(body=compiler_settings("'a' == ")), "the condition")]:
            with self.subTest(cause), self.assertRaisesRegex(PortError, f"app.vcxproj.*{cause}"):
                self.read(text)


class Folders(FolderTest):
    def programs(self, path: Path) -> dict[str, list[str]]:
        return {project.name: [source.path.name for source in project.sources]
                for project in discover(path, None) if project.kind is Kind.PROGRAM}

    def test_each_source_with_a_main_is_a_program(self) -> None:
        self.write("server.cpp", '#include "Net.h"\n' + MAIN)
        self.write("client.c", "void _tmain(void) {}\n")
        self.write("net.h")
        self.write("net.cpp", "// int main() {}\nint start(App *app) { return app->main(); }\n")
        self.assertEqual(self.programs(self.folder),
                         {"client": ["client.c"], "server": ["server.cpp", "net.cpp"]})

    def test_a_path_with_no_program_is_refused(self) -> None:
        for path, cause in [(self.folder / "gone", "no such file"), (self.folder, "found no C"),
                            (self.write("notes.txt"), "give a .sln")]:
            with self.subTest(cause), self.assertRaisesRegex(PortError, cause):
                discover(path, None)


class Conditions(unittest.TestCase):
    def test_msbuilds_operators(self) -> None:
        for text, expected in [("", True), ("'A' == 'a'", True), ("'a' != 'a'", False),
                               ("'9.0' < '10.0'", True), ("true or false and false", True),
                               ("(true or false) And false", False), ("!Exists('here')", False),
                               ("HasTrailingSlash('a\\')", True), ("exists('')", False)]:
            with self.subTest(text):
                self.assertIs(conditions.holds(text, str, lambda name: True), expected)


class Encodings(unittest.TestCase):
    def test_unicode_in_each_form_with_any_line_ending(self) -> None:
        for name in "utf-8", "utf-8-sig", "utf-16", "utf-16-le":
            with self.subTest(name):
                self.assertEqual(encoding.decode("// é한\r\na\rb\n".encode(name)), "// é한\na\nb\n")

    def test_the_code_page_is_guessed(self) -> None:
        for page, text in [("cp949", "// 소켓을 초기화한다"), ("gbk", "// 初始化完成端口，连接服务器"),
                           ("cp932", "// ソケットを初期化する"), ("cp1251", "// Создать порт"),
                           ("cp1252", "// Crée le port d'entrée")]:
            with self.subTest(page):
                self.assertEqual(encoding.decode(text.encode(page)), text)

    def test_a_second_byte_is_not_taken_for_a_backslash(self) -> None:
        self.assertEqual(encoding.decode("// 表\nint a;".encode("cp932"), "cp932"), "// 表\nint a;")
