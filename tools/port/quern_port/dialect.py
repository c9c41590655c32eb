"""Microsoft's keywords, and the C and C++ that only its compiler and library accept."""

from __future__ import annotations

import re
from typing import AbstractSet

from . import names
from .lexer import Token, directives, step, text_at

_INLINE = ("inline", "_inline", "__inline", "__forceinline", "FORCEINLINE")
_CONVENTIONS = ("__cdecl", "_cdecl", "WINAPI", "__stdcall")
_STREAMS = ("basic_stringstream", "basic_istringstream", "basic_ostringstream", "basic_fstream",
            "basic_ifstream", "basic_ofstream", "basic_ostream", "basic_istream")
_ANNOTATION = re.compile(
    r"_(In|Out|Inout|Outptr|Outref|Ret|Deref|Pre|Post|Field|Frees|Check_return|Must_inspect|Success"
    r"|When|At|Null|NullNull|Notnull|Maybenull|Printf|Scanf|Acquires|Releases|Requires|Guarded"
    r"|Analysis|Function_class|Return_type|Use_decl|Reserved|Interlocked|IRQL|COM|Always|On_failure"
    r"|Struct_size|Readable|Writable)_(\w+_)?"
    r"|__(in|out|inout|deref_out|deref_inout|field)(_(opt|z|[be]count|part|full))*"
    r"|__drv_\w+"
    r"|__(nullterminated|checkReturn|format_string|reserved|success|analysis_assume|fallthrough)")
_GUARD = re.compile(r"_\w+_H_*|__[A-Z_]+__")
_NAMES_MACRO = ("define", "ifndef", "ifdef", "undef", "defined")
_BEFORE_EXPRESSION = ("return", "else", "case", "throw", "do", "co_return")


def _follows_type(tokens: list[Token], index: int) -> bool:
    before = tokens[index - 1]
    return (before.kind == "name" and before.text not in _BEFORE_EXPRESSION
            and before.directive == tokens[index].directive
            and not (before.directive and text_at(tokens, index - 2) == "define"))


def own_names(tokens: list[Token]) -> set[str]:
    """Which of the system's names this file declares for itself."""
    found = set()
    lines = [line for line in directives(tokens)[:3] if text_at(line, 1) != "pragma"]
    texts = [[token.text for token in line[1:]] for line in lines]
    # An include guard may be that of one of the system's headers too.
    for name in filter(_GUARD.fullmatch, texts[0][1:] if len(texts) > 1 else []):
        if texts[:2] == [["ifndef", name], ["define", name]]:
            found.add(name)
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token.text in names.SYSTEM_ONLY and not token.directive and (
                _follows_type(tokens, index) or tokens[index - 1].text in ("*", "}", ",")):
            found.add(token.text)
        index = step(tokens, index) if tokens[index - 1].kind != "string" else index + 1
    for index, token in enumerate(tokens):
        if token.text in names.CALLS and text_at(tokens, index + 1) == "(" and (
                _follows_type(tokens, index)):
            found.add(token.text)
    return found


def rename(tokens: list[Token], own: AbstractSet[str]) -> None:
    texts = [token.text for token in tokens]
    for index, token in enumerate(tokens):
        if token.kind != "name":
            continue
        name, before, after = token.text, texts[index - 1], texts[index + 1]
        scope = texts[index - 2] if before == "::" and tokens[index - 2].kind == "name" else ""
        if name in names.EVERYWHERE:
            token.text = names.EVERYWHERE[name]
        elif name in names.CALLS:
            if name not in own and after == "(" and before not in (".", "->", "struct") and (
                    scope in ("", "std", *_BEFORE_EXPRESSION)):
                token.text = names.CALLS[name]
        elif (name in own or name == "byte") and scope != "std":
            token.text = "quern_own_" + name
        elif name in names.FORMATTING and scope == "std":
            token.text = "quern_format::" + name
        elif name == "tr1" and after == "::":
            token.text = tokens[index + 1].text = ""
        elif name == "tr1" and scope == "std":
            token.text = tokens[index - 1].text = ""
        elif name == "interface" and text_at(tokens, index + 2) in ("{", ":", ";") and (
                tokens[index + 1].kind == "name" and before != "define"):
            token.text = "struct"
        elif name == "alignas" and before not in ("class", "struct", "union") and (
                _follows_type(tokens, index) or before == "*"):
            token.text = "QUERN_IOCP_DECLSPEC_align"
        elif name == "type_info" and before != "::":
            token.text = "std::type_info"
        elif _ANNOTATION.fullmatch(name) and before not in _NAMES_MACRO:
            for word in tokens[index:step(tokens, index + 1) if after == "(" else index + 1]:
                word.erase()
        elif name in _STREAMS and text_at(tokens, index + 2) in ("TCHAR", "WCHAR", "wchar_t"):
            token.text = "quern_" + name


def mend_entry_point(tokens: list[Token]) -> None:
    """Every form of main goes through one macro, since `void main` is accepted."""
    for index, token in enumerate(tokens):
        if token.text in ("main", "_tmain") and text_at(tokens, index + 1) == "(" and (
                not token.directive):
            before = index - 1 - (text_at(tokens, index - 1) in _CONVENTIONS)
            if text_at(tokens, before) in ("void", "VOID") and (
                    text_at(tokens, step(tokens, index + 1)) == "{"):
                token.text = "quern_void_main" if token.text == "main" else "quern_void_tmain"
        elif token.text == "DllMain" and text_at(tokens, step(tokens, index + 1)) == "{":
            token.text = "QUERN_PORT_DLL_MAIN"


def mend_inline(tokens: list[Token]) -> None:
    """In Microsoft's C, an inline function that is not static is defined wherever it is needed."""
    for index, token in enumerate(tokens):
        if token.text in _INLINE and text_at(tokens, index - 1) not in (*_NAMES_MACRO, "("):
            near = [other.text for other in tokens[max(index - 2, 0):index + 3]]
            plain = token.directive or "static" in near or "namespace" in near
            if token.text in ("__forceinline", "FORCEINLINE") or not plain:
                repeated = token.text != "inline" and "inline" in near
                token.text = "" if repeated else "inline" if plain else "QUERN_PORT_INLINE"


def mend_classes(tokens: list[Token]) -> None:
    """`sealed`, `abstract`, `__interface`, `for each`, and the place of `__declspec`."""
    texts = [token.text for token in tokens]
    for index, token in enumerate(tokens):
        before, after = tokens[index - 1], text_at(tokens, index + 1)
        in_head = texts[max(index - 2, 0)] in ("class", "struct") and after in ("{", ":")
        on_method = before.text in (")", "const", "override") and after in (";", "{", "override")
        if token.text == "sealed" and (in_head or on_method):
            token.text = "final"
        elif token.text == "abstract" and (in_head or on_method):
            token.text = "" if in_head else "= 0"
        elif token.text == "auto" and after == "&" and before.text != "const" and (
                text_at(tokens, index + 3) in ("=", ":")):
            tokens[index + 1].text = "&&"  # It may be bound to a temporary.
        elif token.text == "each" and before.text == "for" and after == "(":
            token.text = ""
            for inner in tokens[index + 2:tokens[index + 1].partner]:
                if inner.text == "in":
                    inner.text = ":"
                    break
        elif token.text == "PURE" and on_method:
            token.text = "= 0"
        elif token.text in ("NULL", "0L") and before.text == "=" and after == ";" and (
                _ends_virtual_method(tokens, index - 1)):
            token.text = "0"
        elif token.text == "throw" and after == "(" and _ends_declarator(tokens, index):
            for inner in tokens[index:step(tokens, index + 1)]:
                inner.erase()
        elif token.text in ("__declspec", "DECLSPEC_ALIGN") and after == "(" and (
                text_at(tokens, index + 2) == "align" or token.text != "__declspec"):
            keyword = min(step(tokens, index + 1), len(tokens) - 1)
            if tokens[keyword].text in ("struct", "class", "union"):
                token.text, tokens[keyword].text = f"{tokens[keyword].text} {token.text}", ""


def _ends_virtual_method(tokens: list[Token], index: int) -> bool:
    for earlier in reversed(tokens[max(index - 200, 0):index]):
        if earlier.text in ("virtual", ";", "{", "}"):
            return earlier.text == "virtual"
    return False


def _ends_declarator(tokens: list[Token], index: int) -> bool:
    """Whether `throw(` at `index` lists what a function throws, which Microsoft's ignores."""
    closing = index - 1 - (text_at(tokens, index - 1) == "const")
    return (text_at(tokens, closing) == ")" and text_at(tokens, index + 2) != ")"
            and not tokens[index].directive
            and text_at(tokens, tokens[closing].partner - 1) not in ("if", "while", "for"))


def mend_exceptions(tokens: list[Token]) -> None:
    """Microsoft's std::exception can be given a message, by a derived class too."""
    uses = [index for index, token in enumerate(tokens) if token.text == "exception"
            and text_at(tokens, index - 1) not in (".", "->")]
    for index in uses:
        start = index - 2 if text_at(tokens, index - 1) == "::" else index
        if start != index and text_at(tokens, start) != "std":
            continue
        before = text_at(tokens, start - 1)
        if before == "public" or (text_at(tokens, index + 1) == "("
                                  and before in ("throw", "new", ":", "(", "=", "return")):
            tokens[index].text = "quern_exception" if start != index else "std::quern_exception"
