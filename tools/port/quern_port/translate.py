"""Translates one file. No pass adds or removes a line, so diagnostics name the original's."""

from __future__ import annotations

import re
from typing import AbstractSet

from . import dialect, lexer, overloads, preprocessor, seh, widths
from .lexer import Token
from .literals import Literals


def translate(tokens: list[Token], own_names: AbstractSet[str],
              literals: Literals | None = None) -> str:
    """`literals` is given for a project whose literals are not constant."""
    overloads.drop_repeats(tokens)
    preprocessor.mend_directives(tokens)
    preprocessor.mend_file_names(tokens)
    dialect.rename(tokens, own_names)
    dialect.mend_entry_point(tokens)
    dialect.mend_classes(tokens)
    dialect.mend_inline(tokens)
    dialect.mend_exceptions(tokens)
    widths.narrow_longs(tokens)
    widths.narrow_literals(tokens)
    widths.size_keys(tokens)
    preprocessor.mend_function_names(tokens)
    if literals:
        literals.make_writable(tokens)
    seh.rewrite(tokens)  # Last, since it copies translated text.
    for token in tokens:
        if not token.space.isascii():
            token.space = re.sub("[\xa0\u3000\ufeff]", " ", token.space)
    return lexer.join(tokens)


def translate_define(define: str) -> str:
    """The directive for a project's NAME or NAME=VALUE."""
    name, equals, value = " ".join(define.splitlines()).partition("=")
    value = value.replace('\\"', '"') if value.startswith('\\"') else value
    text = f"#define {name} {value if equals else 1}".rstrip("\\ ")
    return translate(lexer.scan(text), frozenset()) + "\n"
