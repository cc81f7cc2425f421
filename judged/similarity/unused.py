"""Splits a program into its functions, and finds those that it never names: padding, and most of a template.

One rule serves every language. A statement whose header defines a name is used if used code mentions that
name, starting from `main` and from the statements outside any definition. A method that a library could call
is used if its class is. The rule can be wrong, so unused code is still compared: see `scoring`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

import numpy as np

from judged.similarity.syntax import Syntax
from judged.similarity.tokens import Bools, Ints, Roles, role_table

_Extent = tuple[int, int, int]  # of a statement: its first token, the end of its header, the end of its block

NO_PART = -1

_ENTRIES = {"main", "Main"}
_DEEPEST_ENTRY = 16
_LONGEST_HEADER = 80  # tokens read from each statement, which bounds what a header pattern can cost
_IMPORT = rb"m*i(?!\(.*\{)"
_PLAIN_CLASS = re.compile(rb"m*d+n\n*\{")  # with no supertype, so no library knows its methods
_INSTANCE = (b"}n;", b"}n[", b"}n,")  # `struct S {...} s;` is used through `s`
_ENDS = role_table(b";{}\n")
_BREAKS = role_table(b"\n\t")


@dataclass(slots=True)
class _Definition:
    """A function, class, macro or value. An import is a definition of the empty name."""

    name: str
    start: int
    end: int
    has_block: bool = True
    needs_naming: bool = True  # false for what could be a method
    has_callbacks: bool = False  # a library may call the functions in it
    children: list["_Definition"] = field(default_factory=list)

    def own_ranges(self) -> Iterator[slice]:
        start = self.start
        for child in self.children:
            yield slice(start, child.start)
            start = child.end
        yield slice(start, self.end)


def functions(files: list[tuple[list[str], Roles]], syntax: Syntax) -> tuple[Ints, Bools]:
    """For the tokens of a program's files, end to end: a number for the part of each, and whether it is used.

    A part is a function, or the unused variables of one. Imports are in NO_PART.
    """
    words: list[str] = []
    definitions: list[_Definition] = []
    for file_words, roles in files:
        definitions += _definitions(file_words, roles, syntax, offset=len(words))
        words += file_words
    program, named = _nest(definitions, len(words))
    runs = named or (syntax.script and any("(" in words[own] for own in program.own_ranges()))
    if not runs:  # a library's caller, such as the problem's grader, is not in sight
        named.update(words)

    parts, used = np.full(len(words), NO_PART), np.zeros(len(words), np.bool_)
    waiting: dict[str, list[tuple[_Definition, int]]] = defaultdict(list)
    unreached: list[_Definition] = []

    def visit(reached: list[tuple[_Definition, int]], is_used: bool) -> None:
        while reached:
            definition, part = reached.pop()
            for own in definition.own_ranges():
                parts[own], used[own] = part, is_used
                for name in _mentions(set(words[own]) - named):
                    named.add(name)
                    reached += waiting.pop(name, ())
            for child in (child for child in definition.children if child.name):
                movable = child.has_block or (definition is program and not syntax.script)
                placed = child, 2 * child.start + 2 if movable else part
                if child.name in named or (definition.has_callbacks and not child.needs_naming):
                    reached.append(placed)
                else:
                    waiting[child.name].append(placed)
                    unreached.append(child)

    visit([(program, 0)], True)
    for definition in unreached:  # grows meanwhile
        if definition.has_block and definition.name in waiting:
            visit(waiting.pop(definition.name), False)
    # Apart from their function, so that declarations put between its statements do not break it up.
    for definition, part in chain.from_iterable(waiting.values()):
        parts[definition.start : definition.end] = part + 1
    return parts, used


def _mentions(words: set[str]) -> Iterator[str]:
    """The names that some tokens mention. A string can call a function too: `f"{solve()}"`."""
    for word in words:
        if len(word) > 2 and "{" in word:
            yield from re.findall(r"\w+", word)
        elif word:
            yield word


def _definitions(words: list[str], roles: Roles, syntax: Syntax, offset: int) -> list[_Definition]:
    shape = roles.tobytes()
    header = _header(syntax).match
    indented = syntax.statements == "indentation"
    found = []
    for start, header_end, end in _indented(words, roles) if indented else _braced(roles, syntax):
        match = header(shape, start, min(header_end, start + _LONGEST_HEADER))
        if match and not (syntax.macros and shape.startswith(_INSTANCE, end - 1)):
            name = words[match.start(match.lastindex)] if match.lastindex else ""
            definition = _Definition(name, offset + start, offset + end, end > header_end)
            if definition.has_block or b"d" in shape[start:header_end]:
                is_lambda = b"=[" in shape[start:header_end]
                definition.needs_naming = is_lambda or "static" in words[start:header_end]
                definition.has_callbacks = syntax.script or not _PLAIN_CLASS.match(shape, start, header_end)
            found.append(definition)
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


def _outside(roles: Roles, opening: bytes, closing: bytes) -> Bools:
    """Which tokens no bracket encloses. A stray closing bracket is ignored."""
    depth = np.cumsum(_steps(opening, closing)[roles])
    outside: Bools = depth == np.minimum.accumulate(np.minimum(depth, 0))
    return outside


@cache
def _steps(opening: bytes, closing: bytes) -> Ints:
    return role_table(opening).astype(np.int64) - role_table(closing)


def _braced(roles: Roles, syntax: Syntax) -> Iterator[_Extent]:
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


def _indented(words: list[str], roles: Roles) -> Iterator[_Extent]:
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
