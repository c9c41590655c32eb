"""`__try`, `__except`, `__finally` and `__leave`.

Nothing here raises a structured exception, so an `__except` block never runs. A `__finally` block
stays in its place, and a copy of it goes before each jump that leaves its `__try`.
"""

from __future__ import annotations

import re

from .lexer import Token, step, text_at

_SPELLINGS = {"_try": "__try", "_except": "__except", "_finally": "__finally", "_leave": "__leave"}


def _word(tokens: list[Token], index: int) -> str:
    text = text_at(tokens, index)
    return _SPELLINGS.get(text, text)


def _statement_end(tokens: list[Token], index: int, limit: int) -> int:
    """The index after the statement that begins at `index`."""
    while index < limit:
        text, index = tokens[index].text, step(tokens, index)
        if text in (";", "{") and text_at(tokens, index) != "else":
            break
    return min(index, limit)


def _semicolon(tokens: list[Token], index: int, limit: int) -> int:
    while index < limit and tokens[index].text != ";":
        index = step(tokens, index)
    return min(index, limit)


class _Block:
    """A `__try` and its handler. Inner ones are rewritten first."""

    def __init__(self, tokens: list[Token], words: list[str], index: int):
        self.tokens, self.words, self.index = tokens, words, index
        self.body = range(index + 2, tokens[index + 1].partner)
        self.handler = self.body.stop + 1
        self.label = f"quern_leave_{index}"

    def leave(self) -> str:
        """Turns each `__leave` into a jump, and returns the label for the end of the body."""
        leaves = [at for at in self.body if _word(self.tokens, at) == "__leave"]
        for at in leaves:
            self.tokens[at].text = f"goto {self.label}"
        return f" {self.label}:;" if leaves else ""

    def rewrite_except(self) -> None:
        tokens = self.tokens
        tokens[self.index].text = "if (1) {"
        tokens[self.body.stop].text += self.leave() + " }"
        tokens[self.handler].text = "else if (0 &&"
        tokens[tokens[self.handler + 1].partner].text += ")"

    def rewrite_finally(self) -> None:
        tokens = self.tokens
        block = tokens[self.handler + 1:step(tokens, self.handler + 1)]
        copy = "".join((" " if token.space else "") + token.text for token in block)
        copy = re.sub(r"\b_?[Aa]bnormal_?[Tt]ermination ?\( ?\)", "1", copy.replace("\\\n", ""))
        if any(token.directive != tokens[self.index].directive for token in block):
            copy = 'QUERN_PORT_REFUSE("a __finally with a directive in it cannot be jumped past");'
            unwind = "quern_iocp_finally_skipped(__FILE__);"
        else:
            unwind = copy
        for at in self.jumps():
            self.run_before(at, copy)
        tokens[self.index].text = "{ QUERN_PORT_TRY"
        tokens[self.handler].text = f"QUERN_PORT_UNWIND({unwind})" + self.leave()
        block[-1].text += " }"

    def jumps(self) -> list[int]:
        words, found = self.words, []
        labels = {words[at] for at in self.body if words[at + 1] == ":"}
        loop_end = switch_end = 0
        for at in self.body:
            if words[at] in ("for", "while", "do", "switch"):
                start = at + 1 if words[at] == "do" else step(self.tokens, at + 1)
                end = _statement_end(self.tokens, start, self.body.stop)
                switch_end = max(switch_end, end)
                loop_end = loop_end if words[at] == "switch" else max(loop_end, end)
            elif (words[at] == "return" and not self.in_lambda(at)
                  or words[at] == "goto" and words[at + 1] not in labels
                  or words[at] == "break" and at >= switch_end
                  or words[at] == "continue" and at >= loop_end):
                found.append(at)
        return found

    def in_lambda(self, index: int) -> bool:
        for at in range(self.body.start, index):
            if self.words[at] == "]":
                after = step(self.tokens, at + 1) if self.words[at + 1] == "(" else at + 1
                if text_at(self.tokens, after) == "{" and self.tokens[after].partner > index:
                    return True
        return False

    def run_before(self, index: int, copy: str) -> None:
        """The jump becomes `{ [result;] copies jump; }`, and outer blocks add their copies last."""
        jump, last = self.tokens[index], _semicolon(self.tokens, index, self.body.stop)
        end = self.tokens[last]
        constant = last == index + 1 or (last == index + 2 and self.words[index + 1] in (
            "NULL", "0", "nullptr"))
        if self.words[index] == "return" and not constant:
            if jump.text == "return":
                jump.text = "{ QUERN_PORT_AUTO quern_result = ("
                end.text = "); return quern_result; }"
            head, mark, tail = end.text.rpartition("return quern_result;")
            end.text = f"{head}{copy} {mark}{tail}"
        else:
            if jump.text == self.words[index]:
                jump.text, end.text = "{ " + jump.text, "; }"
            head, mark, tail = jump.text.rpartition(self.words[index])
            jump.text = f"{head}{copy} {mark}{tail}"


def rewrite(tokens: list[Token]) -> None:
    words = [_word(tokens, index) for index in range(len(tokens))]
    starts = [index for index, word in enumerate(words)
              if word == "__try" and words[index + 1] == "{" and tokens[index + 1].partner > 0]
    for index in reversed(starts):
        block = _Block(tokens, words, index)
        opening = block.handler + 1
        if opening < len(tokens) and tokens[opening].partner > opening:
            if words[block.handler:opening + 1] == ["__except", "("]:
                block.rewrite_except()
            elif words[block.handler:opening + 1] == ["__finally", "{"]:
                block.rewrite_finally()
