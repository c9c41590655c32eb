"""Gives a program's own types and literals the widths that they have on Windows."""

from __future__ import annotations

import re

from .lexer import Token, arguments, text_at

_SPECIFIERS = ("long", "int", "signed", "unsigned", "double", "const", "volatile")
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F']+|0[bB][01']+|[0-9']+)(u?)(ll|l|i64|i32|i16|i8)(u?)",
                      re.I)


def narrow_longs(tokens: list[Token]) -> None:
    """`long` becomes `int`; and `long long` becomes `__int64`, which is the type of int64_t."""
    index = 0
    while index < len(tokens):
        end = index + 1
        if tokens[index].text in _SPECIFIERS:
            while (tokens[end].text in _SPECIFIERS
                   and tokens[end].directive == tokens[index].directive):
                end += 1
        words = [token.text for token in tokens[index:end]]
        longs = [token for token in tokens[index:end] if token.text == "long"]
        for token in longs:
            token.text = ""
        if len(longs) > 1:
            longs[0].text = "__int64"
        elif longs and "int" not in words and "double" not in words:
            longs[0].text = "int"
        index = end


def narrow_literals(tokens: list[Token]) -> None:
    for index, token in enumerate(tokens):
        if token.kind in ("string", "character") and token.text.startswith("L"):
            token.text = "u" + token.text[1:]
        elif token.text == "L" and token.directive and text_at(tokens, index + 1) in ("##", "#"):
            token.text = "u" if tokens[index + 1].text == "##" else "u##"
        elif token.kind == "number":
            match = _INTEGER.fullmatch(token.text)
            if match:
                token.text = match[1] + ("U" if match[2] or match[4] else "")
                if match[3].lower() in ("ll", "i64"):
                    token.text = f"QUERN_PORT_64({token.text})"


def size_keys(tokens: list[Token]) -> None:
    """A 32-bit program dequeues its key into a DWORD, or into a pointer that it casts to one. The
    call is given the variable without the cast, and stores as much as the variable holds."""
    for index, token in enumerate(tokens):
        if token.text != "GetQueuedCompletionStatus" or text_at(tokens, index + 1) != "(":
            continue
        found = arguments(tokens, index + 1)
        if len(found) != 5 or not found[2]:
            continue
        first, last = found[2][0], found[2][-1]
        address = next((at for at in found[2] if tokens[at].text == "&"), None)
        if address is None or text_at(tokens, index - 1) in (".", "->"):
            continue
        if tokens[first].text == "reinterpret_cast" and tokens[last].partner == address - 1:
            cast = range(first, address - 1)
        elif address == first or tokens[first].partner in (address - 1, address - 2):
            cast = range(first, tokens[first].partner + 1)
        else:
            continue
        for at in cast:
            tokens[at].erase()
        token.text = "QUERN_PORT_DEQUEUE"
