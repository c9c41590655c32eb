"""Seeded damage to each kind of input. A reader gives a result or a PortError, and nothing else."""

from __future__ import annotations

import contextlib
import random
import re
from typing import Iterator

from quern_port import conditions, dialect, encoding, lexer
from quern_port.discover import discover
from quern_port.literals import Literals
from quern_port.project import PortError
from quern_port.translate import translate
from support import FolderTest, compiler_settings, solution, vcxproj

SOURCE = r'''#pragma comment(lib, "ws2_32.lib")
#include <Windows.h>
#define LOG(format, ...) printf(__FUNCTION__ L##format, \
                                __VA_ARGS__)
__declspec(align(16)) class A sealed : public std::exception {
    virtual void f(_In_reads_(n) long a) throw(int) = NULL;
    void put(int a) { } void put(LONG a) { }
};
inline unsigned long long g() { /* a
 */ for each (auto &x in R"(
)") throw std::exception("a\
b"); }
#define NAME L"a"
WCHAR *names[] = {NAME, _T("b"), f(L"c" "d")};
void main() {
    __try { __try { while (1) { break; } __leave; return 1i64; } __finally { h('\\', "a\
b"); } } __except (1) { }
    GetQueuedCompletionStatus(port, &bytes, (PULONG_PTR)&key, &overlapped, 0);
}
'''
CONDITION = "!Exists('$(A)') and ('$(Configuration)|x' != 'Debug|x' or 1.0 > 2)"
PROJECT = vcxproj("a.cpp", r"**\*.c", body=compiler_settings(
    CONDITION, PreprocessorDefinitions="A=%3B;%(PreprocessorDefinitions)",
    AdditionalIncludeDirectories=r"$(SolutionDir)a;.\b", AdditionalOptions='/D B /I"c"')
    + '<Import Project="a.vcxproj" />'
    + '<ItemGroup><ProjectReference Include="a.vcproj" /></ItemGroup>')
OLD_PROJECT = r"""<VisualStudioProject Name="a"><Configurations>
<Configuration Name="Debug|Win32" ConfigurationType="1" InheritedPropertySheets="a.vcxproj">
<Tool Name="VCCLCompilerTool" PreprocessorDefinitions="A;B" AdditionalIncludeDirectories="a"/>
</Configuration></Configurations><Files><File RelativePath=".\a.cpp">
<FileConfiguration Name="Other|Win32" ExcludedFromBuild="true" /></File></Files>
</VisualStudioProject>"""
ODD_PIECES = ["\0", "%00", "é", "\n", '""', "x" * 300, "$(", "%(", "\\"]


def damaged(text: str, count: int) -> Iterator[str]:
    pieces = re.findall(r"\w+|.", text, re.S)
    for seed in range(count):
        generator, changed = random.Random(seed), pieces[:]
        for _ in range(generator.randint(1, 6)):
            start = generator.randrange(len(changed) + 1)
            length = generator.choice([0, 0, 1, 1, 2, 5, len(changed) // 3])
            changed[start:start + length] = generator.choices(pieces + ODD_PIECES,
                                                              k=generator.randint(0, 2))
        yield "".join(changed)


def damaged_values(text: str, count: int) -> Iterator[str]:
    """The XML stays well formed, so that the damage reaches what reads it."""
    values = list(re.finditer(r'(?<==")[^"]+|(?<=>)[^<>\s][^<>]*', text))
    for seed in range(count):
        value = random.Random(seed).choice(values)
        pieces = re.findall(r"\w+|.", value[0]) + ["%00", "%22", "x" * 300, "*", ";", "$(", "é"]
        generator = random.Random(seed)
        new = "".join(generator.choices(pieces, k=generator.randint(0, 6)))
        yield text[:value.start()] + new + text[value.end():]


class Fuzz(FolderTest):
    def test_tokens_join_up_to_the_source_and_translation_keeps_its_lines(self) -> None:
        for text in damaged(SOURCE, 1500):
            with self.subTest(text):
                tokens = lexer.scan(text)
                self.assertEqual(lexer.join(tokens), text)
                result = translate(tokens, dialect.own_names(tokens), Literals([tokens]))
                self.assertEqual(result.count("\n"), text.count("\n"))

    def test_conditions(self) -> None:
        for text in damaged(CONDITION, 2000):
            with self.subTest(text), contextlib.suppress(PortError):
                self.assertIsInstance(conditions.holds(text, str, bool), bool)

    def test_any_bytes_decode_to_plain_lines(self) -> None:
        for seed in range(1000):
            generator = random.Random(seed)
            mark = generator.choice([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"a\0b\0"])
            data = mark + generator.randbytes(generator.randrange(60))
            self.assertNotIn("\r", encoding.decode(data), data)

    def test_projects_and_solutions(self) -> None:
        self.write("a.cpp")
        files = {"a.vcxproj": PROJECT, "a.vcproj": OLD_PROJECT,
                 "a.sln": solution("a.vcxproj", r".\a.vcproj")}
        for name, original in files.items():
            for other, text in files.items():
                self.write(other, text)
            self.assertTrue(discover(self.folder / name, None))
            values = damaged_values(original, 300) if name != "a.sln" else []
            for text in *damaged(original, 200), *values:
                with self.subTest(text), contextlib.suppress(PortError):
                    self.assertTrue(discover(self.write(name, text), None))
