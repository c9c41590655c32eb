"""Overloads that differ only in `int` against `long`, which are one type after translation.

The later of two is dropped if it says the same as the earlier, as in a class that serialises every
integer type. If they differ, both stay, and the compiler refuses the second.
"""

from __future__ import annotations

import re

from .lexer import Token, step, text_at

_SAME_TYPE = [
    (re.compile(r"\blong double\b"), "double"),
    (re.compile(r"\b(unsigned long(?: int)?(?! long)|unsigned int|unsigned __int32|DWORD|ULONG|UINT"
                r"|UINT32|u_long|uint32_t)\b"), "unsigned"),
    (re.compile(r"\b((?<!long )long(?: int)?(?! long| double)|LONG|INT|INT32|BOOL|__int32"
                r"|int32_t)\b"), "int"),
]
_TYPE_WORDS = ("int", "long", "unsigned", "signed", "char", "short", "const")


def _spelled(tokens: list[Token], parameters: dict[str, str]) -> str:
    return " ".join(parameters.get(token.text, token.text) for token in tokens)


def _unified(text: str) -> str:
    for pattern, name in _SAME_TYPE:
        text = pattern.sub(name, text)
    return text


def _parameters(tokens: list[Token]) -> dict[str, str]:
    """A name by position for each parameter of a declaration."""
    found = [name.text for before, name, after in zip(tokens, tokens[1:], tokens[2:])
             if name.kind == "name" and name.text not in _TYPE_WORDS
             and after.text in (",", ")", "=") and before.text not in ("(", ",", "const", "::")]
    return {name: f"@{position}" for position, name in enumerate(found)}


def _drop_in_scope(tokens: list[Token], start: int, stop: int) -> list[range]:
    """Drops the repeats among the declarations of one scope. Returns the scopes within it."""
    inner: list[range] = []
    seen: dict[tuple[str, str], str] = {}
    index = start
    while index < stop:
        token, after = tokens[index], step(tokens, index)
        if token.directive or (token.text == ":" and index == start + 1):
            if text_at(tokens, index - 1) == "#" and token.text.startswith(("if", "el", "endif")):
                seen.clear()
            start = after
        elif token.text in (";", "{"):
            head = tokens[start:index]
            if any(word.text == "(" for word in head):
                parameters = _parameters(head)
                signature = " ".join(word.text for word in head if word.text not in parameters)
                key = _unified(signature), _unified(_spelled(tokens[index:after], parameters))
                if seen.setdefault(key, signature) != signature:
                    for word in tokens[start:after]:
                        word.erase()
            elif token.text == "{":
                inner.append(range(index + 1, after - 1))
            start = after
        index = after
    return inner


def drop_repeats(tokens: list[Token]) -> None:
    scopes = [range(len(tokens))]
    while scopes:
        scope = scopes.pop()
        scopes += _drop_in_scope(tokens, scope.start, scope.stop)
