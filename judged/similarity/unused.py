"""Finds the parts of a program that it never names: most of a personal template, and padding.

One rule serves every language. A statement whose header defines a name counts only if code that counts
mentions that name. Counting starts from `main` and from the statements outside any definition.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from judged.similarity.syntax import Syntax
from judged.similarity.tokens import Ints, role_table

Roles = NDArray[np.uint8]
Statement = tuple[int, int, int]  # first token, end of its header, end of its block

UNUSED = -1

_ENTRIES = {"main", "Main"}
_DEEPEST_ENTRY = 16
# The runtime or the standard library calls these, so a program need not name them.
_CALLBACKS = re.compile(
    r"__\w+__|run|call|init|initialize|constructor|compare(To)?|Compare(To)?|(partial_)?cmp|eq|fmt|next"
    r"|[eE]quals|hashCode|GetHashCode|[tT]oString|to_s|iterator|hasNext|Len|Less|Swap|Push|Pop"
)
_LONGEST_HEADER = 80  # tokens read from each statement, which bounds what a header pattern can cost
_IMPORT = rb"m*i(?!\(.*\{)"
_INSTANCE = (b"}n;", b"}n[", b"}n,")  # `struct S {...} s;` is used through `s`
_ENDS = role_table(b";{}\n")
_BREAKS = role_table(b"\n\t")


@dataclass(slots=True)
class _Definition:
    name: str
    start: int
    end: int
    has_block: bool = True
    children: list["_Definition"] = field(default_factory=list)

    def own_ranges(self) -> Iterator[slice]:
        start = self.start
        for child in self.children:
            yield slice(start, child.start)
            start = child.end
        yield slice(start, self.end)


def used_parts(files: list[tuple[list[str], Roles]], syntax: Syntax, keep_all: bool = False) -> Ints:
    """For the tokens of a program's files, end to end: a number for the function of each, or UNUSED."""
    words: list[str] = []
    definitions: list[_Definition] = []
    for file_words, roles in files:
        definitions += _definitions(file_words, roles, syntax, offset=len(words))
        words += file_words
    program, named = _nest(definitions, len(words))
    runs = named or (syntax.script and any("(" in words[own] for own in program.own_ranges()))
    if keep_all or not runs:  # a library's caller, such as the problem's grader, is not in sight
        named.update(words)
    named.discard("")

    parts = np.full(len(words), UNUSED)
    waiting: dict[str, list[tuple[_Definition, int]]] = defaultdict(list)
    reached = [(program, 0)]
    while reached:
        definition, part = reached.pop()
        for own in definition.own_ranges():
            parts[own] = part
            for name in _mentions(set(words[own]) - named):
                named.add(name)
                reached += waiting.pop(name, ())
        for child in definition.children:
            movable = child.has_block or (definition is program and not syntax.script)
            wanted = child.name in named or _CALLBACKS.fullmatch(child.name)
            (reached if wanted else waiting[child.name]).append((child, child.start + 1 if movable else part))
    return parts


def _mentions(words: set[str]) -> Iterator[str]:
    """A string can call a function too: `f"{solve()}"`."""
    for word in words:
        if len(word) > 2 and "{" in word:
            yield from re.findall(r"\w+", word)
        elif word:
            yield word


def _definitions(words: list[str], roles: Roles, syntax: Syntax, offset: int) -> list[_Definition]:
    """An import is a definition of the empty name, which nothing mentions."""
    shape = roles.tobytes()
    header = _header(syntax).match
    indented = syntax.statements == "indentation"
    found = []
    for start, header_end, end in _indented(words, roles) if indented else _braced(roles, syntax):
        match = header(shape, start, min(header_end, start + _LONGEST_HEADER))
        if match and not (syntax.macros and shape.startswith(_INSTANCE, end - 1)):
            name = words[match.start(match.lastindex)] if match.lastindex else ""
            found.append(_Definition(name, offset + start, offset + end, end > header_end))
    return sorted(found, key=lambda definition: definition.start)


@cache
def _header(syntax: Syntax) -> re.Pattern[bytes]:
    return re.compile(b"|".join([_IMPORT, *map(str.encode, syntax.headers)]), re.DOTALL)


def _nest(definitions: list[_Definition], size: int) -> tuple[_Definition, set[str]]:
    """The whole program as a tree, and the names of `main` and of the classes around it."""
    program = _Definition("", 0, size)
    holders = [program]
    entries: set[str] = set()
    for definition in definitions:
        while definition.start >= holders[-1].end:
            holders.pop()
        holders[-1].children.append(definition)
        holders.append(definition)
        if definition.name in _ENTRIES:
            entries.update(holder.name for holder in holders[-_DEEPEST_ENTRY:])
    return program, entries


def _outside(roles: Roles, opening: bytes, closing: bytes) -> NDArray[np.bool_]:
    """Which tokens no bracket encloses. A stray closing bracket is ignored."""
    depth = np.cumsum(_steps(opening, closing)[roles])
    outside: NDArray[np.bool_] = depth == np.minimum.accumulate(np.minimum(depth, 0))
    return outside


@cache
def _steps(opening: bytes, closing: bytes) -> NDArray[np.int64]:
    return role_table(opening).astype(np.int64) - role_table(closing)


def _braced(roles: Roles, syntax: Syntax) -> Iterator[Statement]:
    shape = roles.tobytes().decode()
    lines = syntax.statements == "lines"
    blocks: list[tuple[int, int]] = []
    start = 0
    for at in np.flatnonzero(_ENDS[roles] & _outside(roles, b"([", b")]")).tolist():
        mark = shape[at]
        if syntax.macros and shape[start] == "#":
            if mark != "\n":
                continue
            yield start, at + 1, at + 1
        elif mark == "{":
            blocks.append((start, at + 1))
        elif mark == "}":
            if blocks:
                yield *blocks.pop(), at + 1
        elif at > start:
            if mark == "\n" and (not lines or shape.startswith("{", at + 1)):
                continue
            yield start, at + 1, at + 1
        start = at + 1


def _indented(words: list[str], roles: Roles) -> Iterator[Statement]:
    blocks: list[tuple[int, int, int]] = []
    start = end = indent = 0
    for at in np.flatnonzero(_BREAKS[roles] & _outside(roles, b"([{", b")]}")).tolist():
        if at > start:
            while blocks and blocks[-1][0] >= indent:
                yield *blocks.pop()[1:], end
            end = at + 1
            blocks.append((indent, start, end))
        start, indent = at + 1, len(words[at].expandtabs()) - 1
    for _, first, header_end in blocks:
        yield first, header_end, end
