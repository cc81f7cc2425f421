"""Splits a source into tokens, and gives each a role.

The roles, one byte a token, form a string that regular expressions can search:
n name, l literal, t built-in type, m modifier, d defining keyword, i import, k other keyword,
f start of a lambda, o other operator, c comment. Brackets and some punctuation stand for themselves.
A line break is `\\n`, or `\\t` if the next line is indented.
"""

import io
import re
from functools import cache
from itertools import chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from judged.similarity.syntax import Syntax
from judged.source import unmarked

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Roles = NDArray[np.uint8]

WORDY = 1 << 8  # set in the code of a name or literal of three characters or more

_NUMBER = r"\d(?:\w+|[.']\d)*"
_OPERATOR = r"[-+*/%&|^<>=!:]=|\+\+|--|&&|\|\||->|=>|::|\S"
_CACHED_WORDS = 100_000


def decode(content: bytes) -> str:
    """The text of a source as the compiler is given it, with every kind of line end as `\\n`."""
    return io.TextIOWrapper(io.BytesIO(unmarked(content)), "utf-8", "replace").read()


class Lexer(dict[str, int]):
    """Splits text into words, and maps each to its code: a hash of its spelling, its role in the low byte."""

    def __init__(self, syntax: Syntax) -> None:
        lines = syntax.macros or syntax.statements != "semicolons"
        space, line_break = (r"[^\S\n]*+", r"\n[ \t]*|") if lines else (r"\s*+", "")
        self._pattern = re.compile(
            rf"{space}(?:(?:\\\n|{syntax.noise}){space})*"
            rf"([(),;\[\]}}]|{syntax.comments}|{line_break}{syntax.literals}|{syntax.word}"
            rf"|{_NUMBER}|{_OPERATOR}|\Z)",
            re.DOTALL,
        )
        self._comment = re.compile(syntax.comments, re.DOTALL)
        self._name = re.compile(syntax.word)
        self._indented = "\t" if syntax.statements == "indentation" else "\n"
        groups = {
            "k": syntax.keywords,
            "t": syntax.types,
            "m": syntax.modifiers,
            "d": syntax.definers,
            "i": syntax.imports,
            "l": "true false True False null nullptr nil None",
            "f": "lambda =>",
            "=": ":=",
            ":": "::",
        }
        self._roles = {word: role for role, words in groups.items() for word in words.split()}
        self._roles |= {mark: mark for mark in "()[]{}<>;:,.=*&?#\n"} | {"": "\n"}

    def __missing__(self, word: str) -> int:
        if len(self) > _CACHED_WORDS:
            self.clear()
        role = self._role(word)
        code = self[word] = crc32(word.encode()) << 9 | WORDY * (role in "nl" and len(word) > 2) | ord(role)
        return code

    def _role(self, word: str) -> str:
        if word in self._roles:
            return self._roles[word]
        if self._comment.match(word):
            return "c"
        if word[0] == "\n":
            return self._indented
        if self._name.fullmatch(word):
            return "n"
        return "l" if word[0].isdigit() or len(word) > 2 or word in ('""', "''", "``") else "o"

    def words(self, text: str) -> list[str]:
        """The text's tokens. The last is an empty word, whose role is a line break."""
        return self._pattern.findall(text)

    def spans(self, text: str) -> Ints:
        """A row for each word: where it starts, and where it ends."""
        spans = (match.span(1) for match in self._pattern.finditer(text))
        return np.fromiter(chain.from_iterable(spans), np.int64).reshape(-1, 2)

    def codes(self, words: list[str]) -> Ints:
        return np.fromiter(map(self.__getitem__, words), np.int64, len(words))


lexer = cache(Lexer)


def role_table(roles: bytes) -> Bools:
    """A table that, indexed by an array of roles, says which are among `roles`."""
    table = np.zeros(256, np.bool_)
    table[list(roles)] = True
    return table
