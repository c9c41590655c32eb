"""Splits C and C++ into preprocessing tokens, from which the text can be put together again."""

from __future__ import annotations

import re
from dataclasses import dataclass

_SPACE = re.compile(r"(?:[ \t\f\v\xa0\u3000\ufeff]+|\\\n|/\*.*?(?:\*/|\Z)|//(?:\\\n|[^\n])*)*",
                    re.S)
_TOKEN = re.compile(r"""
    (?P<string>(?:u8|[uUL])?(?:R"(?P<mark>[^\s()\\]{0,16})\(.*?(?:\)(?P=mark)"|\Z)
                              |"(?:\\.|[^"\\\n])*"?))
  | (?P<character>(?:u8|[uUL])?'(?:\\.|[^'\\\n])*'?)
  | (?P<number>\.?[0-9](?:[eEpP][+-]|'\w|[\w.])*)
  | (?P<name>[\w$]+)
  | (?P<mark_>\#\#|::|->|\.\.\.|&&|[=!]=|.)""", re.S | re.X)
_HEADER = re.compile(r'(?P<header><[^<>\n]*>|"[^"\n]*")')
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(eq=False)
class Token:
    kind: str  # string, character, number, name, header, mark or end
    text: str
    space: str  # The white space and comments before it.
    line: int
    directive: int  # The line on which its directive begins, or 0 outside one.
    partner: int = -1  # For a bracket, the index of the one that matches.

    def erase(self) -> None:
        """Leaves its lines behind, so that the later ones keep their numbers."""
        self.text = ("\\\n" if self.directive else "\n") * self.text.count("\n")


def scan(text: str) -> list[Token]:
    """The last token is always an empty one of the kind `end`."""
    tokens: list[Token] = []
    position, line, directive, directive_start = 0, 1, 0, 0
    while True:
        start, first_on_line = position, not tokens
        while True:
            space = _SPACE.match(text, position)
            assert space
            position = space.end()
            if not text.startswith("\n", position):
                break
            position, first_on_line, directive = position + 1, True, 0
        line += text.count("\n", start, position)
        names_header = (directive and len(tokens) == directive_start + 2
                        and tokens[-1].text == "include")
        match = (_HEADER.match(text, position) if names_header else None) or _TOKEN.match(
            text, position)
        if not match:
            tokens.append(Token("end", "", text[start:], line, 0))
            _pair_brackets(tokens)
            return tokens
        if first_on_line and match[0] == "#":
            directive, directive_start = line, len(tokens)
        kind = (match.lastgroup or "").rstrip("_")
        tokens.append(Token(kind, match[0], text[start:position], line, directive))
        line += match[0].count("\n")
        position = match.end()


def _pair_brackets(tokens: list[Token]) -> None:
    """The brackets of each directive pair among themselves."""
    stacks: dict[tuple[int, str], list[int]] = {}
    for index, token in enumerate(tokens):
        if token.text in _CLOSERS:
            stacks.setdefault((token.directive, _CLOSERS[token.text]), []).append(index)
        elif stacks.get((token.directive, token.text)):
            token.partner = stacks[token.directive, token.text].pop()
            tokens[token.partner].partner = index


def join(tokens: list[Token]) -> str:
    return "".join(token.space + token.text for token in tokens)


def text_at(tokens: list[Token], index: int) -> str:
    return tokens[index].text if 0 <= index < len(tokens) else ""


def step(tokens: list[Token], index: int) -> int:
    """The index after this token, or after the whole group if it opens one."""
    return max(index, tokens[index].partner) + 1


def directives(tokens: list[Token]) -> list[list[Token]]:
    """The tokens of each directive, from its `#`."""
    found: dict[int, list[Token]] = {}
    for token in tokens:
        if token.directive:
            found.setdefault(token.directive, []).append(token)
    return list(found.values())


def arguments(tokens: list[Token], opening: int) -> list[range]:
    """The indices of each argument in the parentheses that open at `opening`."""
    found: list[range] = []
    start = index = opening + 1
    while index <= tokens[opening].partner:
        if tokens[index].text == "," or index == tokens[opening].partner:
            found.append(range(start, index))
            start = index + 1
        index = step(tokens, index)
    return found


def quote(text: str) -> str:
    """A string literal that stands for `text`."""
    return '"' + re.sub(r'["\\?\x00-\x1f]', lambda match: f"\\{ord(match[0]):03o}", text) + '"'
