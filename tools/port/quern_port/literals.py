"""Unless told to conform, Microsoft's compiler lets a wide literal stand for a `WCHAR *`.

No other does, so such a literal is cast where it is a whole argument, result or assigned value.
"""

from __future__ import annotations

from typing import Iterable

from .lexer import Token, directives, step, text_at

_TEXT_MACROS = ("_T", "TEXT", "_TEXT", "__T", "__TEXT")


def _is_wide(token: Token) -> bool:
    return token.kind == "string" and token.text.startswith(("L", 'u"', "uR"))


class Literals:
    def __init__(self, files: Iterable[list[Token]]):
        """Learns a project's macros."""
        self.constants: set[str] = set()  # Those that stand for a wide literal.
        self.joining = {*_TEXT_MACROS, "static_assert"}  # Those whose argument must stay a literal.
        bodies: list[tuple[str, set[str]]] = []
        for line in (line for tokens in files for line in directives(tokens)):
            if text_at(line, 1) != "define" or len(line) < 4:
                continue
            name, texts = line[2].text, [token.text for token in line]
            if line[3].text != "(" or line[3].space:
                if _is_wide(line[3]) and len(line) == 4 or texts[3] in _TEXT_MACROS:
                    self.constants.add(name)
            elif ")" in texts:
                end = texts.index(")")
                parameters = {*texts[4:end], "__VA_ARGS__"} - {","}
                bodies.append((name, set(texts[end:])))
                if any(parameters & {one.text, other.text} and other.text != "__VA_ARGS__" and (
                        {one.kind, other.kind} <= {"name", "string"} or one.text == "##")
                        or one.kind == "string" and other.text == "__VA_ARGS__"
                        for one, other in zip(line[end:], line[end + 1:])):
                    self.joining.add(name)
        while users := {name for name, body in bodies if body & self.joining} - self.joining:
            self.joining |= users

    def _end(self, tokens: list[Token], index: int) -> int:
        """The index after the wide literal that begins here, or else `index`."""
        token = tokens[index]
        if token.text in _TEXT_MACROS and text_at(tokens, index + 1) == "(" and (
                tokens[index + 2].kind == "string"):
            return step(tokens, index + 1)
        if token.text in self.constants:
            return index + 1
        end = index
        while _is_wide(token) and tokens[end].kind == "string":
            end += 1
        return end

    def make_writable(self, tokens: list[Token]) -> None:
        enclosing: list[int] = []
        for index, token in enumerate(tokens):
            while enclosing and tokens[enclosing[-1]].partner <= index:
                enclosing.pop()
            if token.partner > index:
                enclosing.append(index)
            end, before = self._end(tokens, index), text_at(tokens, index - 1)
            if end == index or text_at(tokens, end) not in (",", ")", ";", "}", ":") or (
                    tokens[end].directive != token.directive):
                continue
            opening = enclosing[-1] if enclosing else 0
            if before in ("(", ",", "{"):
                wanted = text_at(tokens, opening) == "(" or _lists_pointers(tokens, opening)
            else:
                wanted = before in ("return", "?", ":") or before == "=" and (
                    text_at(tokens, index - 2) != "]" and text_at(tokens, index - 3) != "auto")
            if wanted and not any(text_at(tokens, at - 1) in self.joining for at in enclosing):
                token.text = "QUERN_PORT_WRITABLE(" + token.text
                tokens[end - 1].text += ")"


def _lists_pointers(tokens: list[Token], opening: int) -> bool:
    """Whether this is the brace of `* name[] = {`."""
    return (text_at(tokens, opening - 1) == "=" and text_at(tokens, opening - 2) == "]"
            and text_at(tokens, tokens[opening - 2].partner - 2) in ("*", "LPWSTR", "LPTSTR"))
