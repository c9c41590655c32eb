"""Programs that only Microsoft's compiler builds as they stand. Each checks its own results."""

from pathlib import Path

from support import FolderTest

PROGRAMS = Path(__file__).resolve().parent / "programs"


class Dialect(FolderTest):
    def check(self, **environment: str) -> None:
        # They are kept as text, since no other compiler or formatter should read them.
        names = [self.write(path.stem, path.read_bytes()) for path in PROGRAMS.glob("*.txt")]
        self.assert_ports(self.folder, **environment)
        for name in names:
            if name.suffix != ".h":
                with self.subTest(name.name):
                    self.assert_prints(name.stem, "done\n")

    def test_with_the_preferred_compiler(self) -> None:
        self.check()

    def test_with_gcc(self) -> None:
        self.check(CC="gcc", CXX="g++")

    def test_overloads_that_cannot_be_told_apart_are_refused(self) -> None:
        result = self.port(self.write("a.cpp", """#include <windows.h>
            int kind(UINT) { return 1; }
            int kind(DWORD) { return 2; }
            int main() { return kind(1u); }"""))
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"a\.cpp:3: error: .*so are DWORD, ULONG and UINT")
