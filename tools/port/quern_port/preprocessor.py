"""What Microsoft's preprocessor accepts and others do not."""

from __future__ import annotations

from .lexer import Token, directives, text_at

_KEPT_PRAGMAS = ("once", "pack", "push_macro", "pop_macro", "omp")


def linked_libraries(tokens: list[Token]) -> list[str]:
    """The names in each `#pragma comment(lib, "name")`."""
    return [line[6].text.strip('"').replace("\\\\", "/") for line in directives(tokens)
            if [token.text for token in line[1:6]] == ["pragma", "comment", "(", "lib", ","]
            and len(line) > 6]


def _mend_macro(line: list[Token]) -> None:
    for index, token in enumerate(line[3:-1], 3):
        before, after = line[index - 1], line[index + 1]
        if token.text == "," and "__VA_ARGS__" in (
                after.text, after.text == "##" and text_at(line, index + 2)):
            token.text = " __VA_OPT__(,)"
            if after.text == "##":
                after.text = " "
        elif token.text == "##":
            # Where the halves make no single token, they are simply left side by side.
            quoted = after.kind in ("string", "character") or after.text == "#"
            if (before.text not in ("L", "u", "U", "u8") if quoted
                    else before.kind == "string" or before.text in ("(", ")", ",")
                    or (before.kind == "mark") != (after.kind == "mark")):
                token.text = " "


def mend_directives(tokens: list[Token]) -> None:
    for line in directives(tokens):
        name = text_at(line, 1)
        if name == "define":
            _mend_macro(line)
        elif name == "pragma" and text_at(line, 2) not in _KEPT_PRAGMAS:
            for token in line:
                token.erase()


def mend_function_names(tokens: list[Token]) -> None:
    """`__FUNCTION__` is a literal to Microsoft's compiler, and so joins the ones beside it."""
    for index, token in enumerate(tokens):
        if token.text != "__FUNCTION__":
            continue
        first = last = index
        while first and tokens[first - 1].kind == "string" and (
                tokens[first - 1].directive == token.directive):
            first -= 1
        while tokens[last + 1].kind in ("string", "name") and (
                tokens[last + 1].directive == token.directive):
            last += 1
        if first != last:
            token.text = '"", __FUNCTION__, ""'
            tokens[first].text = "quern_iocp_join(" + tokens[first].text
            tokens[last].text += ")"


def mend_file_names(tokens: list[Token]) -> None:
    """`strrchr(__FILE__, '\\\\')` must find the separator that `__FILE__` has here."""
    for name, comma, separator in zip(tokens, tokens[1:], tokens[2:]):
        if (name.text, comma.text, separator.text) == ("__FILE__", ",", r"'\\'"):
            separator.text = "'/'"
