"""MSBuild's Condition attributes."""

from __future__ import annotations

import operator
import re
from typing import Callable

from .project import PortError

_TOKEN = re.compile(r"""\s*('(?:\$\((?:[^()]|\([^()]*\))*\)|[^'])*'|\$\((?:[^()]|\([^()]*\))*\)
                        |[=!<>]=|[()!<>]|[\w.]+)""", re.X)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_DEEPEST = 50


class _Parser:
    def __init__(self, text: str, expand: Callable[[str], str], exists: Callable[[str], bool]):
        self.text, self.expand, self.exists = text, expand, exists
        self.tokens: list[str] = []
        position, end = 0, len(text.rstrip())
        while position < end:
            match = _TOKEN.match(text, position)
            if not match:
                raise self.error()
            self.tokens.append(match[1])
            position = match.end()
        self.tokens.reverse()

    def error(self) -> PortError:
        return PortError(f"cannot read the condition \"{self.text[:200]}\"")

    def accept(self, *words: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1].lower() in words else ""

    def close(self) -> None:
        if not self.accept(")"):
            raise self.error()

    def value(self) -> str:
        if not self.tokens or self.tokens[-1][0] in "()!<>=":
            raise self.error()
        token = self.tokens.pop()
        return self.expand(token[1:-1] if token[0] == "'" else token)

    def either(self, depth: int) -> bool:
        result = self.both(depth)
        while self.accept("or"):
            result |= self.both(depth)
        return result

    def both(self, depth: int) -> bool:
        result = self.term(depth)
        while self.accept("and"):
            result &= self.term(depth)
        return result

    def term(self, depth: int) -> bool:
        if depth > _DEEPEST:
            raise self.error()
        if self.accept("!"):
            return not self.term(depth + 1)
        if self.accept("("):
            result = self.either(depth + 1)
            self.close()
            return result
        left = self.value().lower()
        if left in ("exists", "hastrailingslash") and self.accept("("):
            name = self.value()
            self.close()
            if left == "exists":
                return bool(name) and self.exists(name)
            return name.endswith(("/", "\\"))
        relation = self.accept("==", "!=", *_ORDERS)
        if not relation:
            return left in ("true", "on", "yes")
        right = self.value().lower()
        if relation in _ORDERS:
            return bool(_ORDERS[relation](_version(left), _version(right)))
        return (left == right) == (relation == "==")


def _version(text: str) -> list[int]:
    return [int(part) for part in (re.findall(r"[0-9]{1,18}", text) + ["0"] * 4)[:4]]


def holds(text: str, expand: Callable[[str], str], exists: Callable[[str], bool]) -> bool:
    """Evaluates a condition. `expand` replaces the properties in a string."""
    parser = _Parser(text, expand, exists)
    result = not parser.tokens or parser.either(0)
    if parser.tokens:
        raise parser.error()
    return result
