"""What the translation does to text. test_dialect.py runs the results."""

import unittest

from quern_port import lexer
from quern_port.translate import translate, translate_define


def translated(text: str) -> str:
    return " ".join(translate(lexer.scan(text), frozenset()).split())


class Translation(unittest.TestCase):
    def test_long_has_32_bits_in_each_spelling(self) -> None:
        for text, expected in [("long a = 1L;", "int a = 1;"),
                               ("long unsigned int a = 1ul;", "unsigned int a = 1U;"),
                               ("unsigned long long a;", "unsigned __int64 a;"),
                               ("long double a;", "double a;")]:
            with self.subTest(text):
                self.assertEqual(translated(text), expected)

    def test_comments_and_strings_are_left_alone(self) -> None:
        text = '''/* long */ f("long wchar_t", R"x(")long)x", '"', belong); // L"a" __try {'''
        self.assertEqual(translated(text), text)

    def test_wide_text_is_utf16(self) -> None:
        self.assertEqual(translated('''wchar_t a[] = L"x", b = L'y';'''),
                         '''quern_wchar a[] = u"x", b = u'y';''')

    def test_overloads_that_become_one_are_merged_only_if_they_agree(self) -> None:
        same = "struct P { void put(int a) { add(a); } void put(LONG b) { add(b); } };"
        self.assertEqual(translated(same), "struct P { void put(int a) { add(a); } };")
        different = same.replace("add(b)", "add(-b)")
        self.assertEqual(translated(different), different)

    def test_a_define_stays_on_one_line(self) -> None:
        self.assertEqual(translate_define('A=1\n#include "b"\\'), '#define A 1 #include "b"\n')
