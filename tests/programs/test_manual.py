"""The manual's C is quoted from files that the build compiles."""

import re
import unittest

from support import SOURCE

BLOCK = re.compile(r"^ *```(?:c|cpp)\n(.*?)^ *```$", re.M | re.S)
STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\])')|/\*.*?\*/|//[^\n]*""", re.S)


def bare(code):
    """Without comments and white space."""
    return "".join(STRING_OR_COMMENT.sub(lambda match: match[1] or "", code).split())


class Snippets(unittest.TestCase):
    def test_each_paragraph_of_c_stands_in_a_source_file(self):
        sources = [bare(path.read_text("utf-8")) for folder in ("examples", "tests", "src")
                   for path in (SOURCE / folder).rglob("*") if path.suffix in (".c", ".cpp", ".h")]
        paragraphs = [(page.name, paragraph)
                      for page in [*SOURCE.glob("*.md"), *SOURCE.glob("doc/*.md")]
                      for block in BLOCK.findall(page.read_text("utf-8"))
                      for paragraph in block.split("\n\n")]
        self.assertTrue(paragraphs)
        strays = [f"{page}:\n{paragraph}" for page, paragraph in paragraphs
                  if not any(bare(paragraph) in source for source in sources)]
        if strays:
            self.fail("put these in tests/programs/manual:\n\n" + "\n\n".join(strays))
