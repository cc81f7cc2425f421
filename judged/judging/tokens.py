"""The default checker: compares an output with the answer, token by token.

Whatever the two have in common from their first byte on is skipped at the speed of a memory
comparison. The rest is cut into batches of tokens, which are compared as whole lists, so Python
loops over single tokens only in the one batch that holds the first difference. Nothing larger
than a chunk is ever copied, however long a token or a run of blank lines may be.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice, takewhile
from operator import eq
from pathlib import Path

import msgspec

from judged.judging.tokens_numbers import Read, Tolerance, long_number, number, skip

CHUNK = 1 << 16
SHOWN = 40  # bytes of a token in a message

_SPACES = {
    b" ": "a space",
    b"\n": "a line break",
    b"\t": "a tab",
    b"\r": "a carriage return",
    b"\v": "a vertical tab",
    b"\f": "a form feed",
}
_WORD = re.compile(rb"\S+")
_WORD_OR_SPACE = re.compile(rb"\S+|\s")
_TOLERANCES = {
    "float_absolute_tolerance": ("absolute",),
    "float_relative_tolerance": ("relative",),
    "float_tolerance": ("absolute", "relative"),
}


class Flags(msgspec.Struct, frozen=True):
    """How the default checker compares."""

    case_sensitive: bool
    space_change_sensitive: bool
    tolerance: Tolerance | None


@lru_cache(maxsize=256)
def parse_flags(flags: tuple[str, ...]) -> Flags:
    """Read the format's checker flags, or raise ValueError.

    Of two tolerances the later wins, because a legacy group's flags follow the problem's.
    """
    switches = {"case_sensitive": False, "space_change_sensitive": False}
    bounds: dict[str, float] = {}
    words = iter(flags)
    for word in words:
        if word in switches:
            switches[word] = True
        elif word in _TOLERANCES:
            text = next(words, "")
            value = number(text.encode(errors="replace"))
            if value is None or value < 0:
                raise ValueError(f"{word} needs a number of 0 or more after it, such as 1e-6, not {text!r}")
            bounds |= dict.fromkeys(_TOLERANCES[word], value)
        else:
            known = ", ".join([*switches, *_TOLERANCES])
            raise ValueError(f"the default checker has no flag {word!r}; it knows {known}")
    return Flags(**switches, tolerance=Tolerance(**bounds) if bounds else None)


def flags_among(arguments: tuple[str, ...]) -> tuple[str, ...]:
    """Those of a custom checker's arguments that the default one would understand."""
    flags: list[str] = []
    for word, after in zip(arguments, (*arguments[1:], ""), strict=False):
        if word in ("case_sensitive", "space_change_sensitive"):
            flags.append(word)
        elif word in _TOLERANCES and (number(after.encode(errors="replace")) or 0) > 0:
            flags += word, after
    return tuple(flags)


def compare(output: bytes, answer: Path, flags: tuple[str, ...]) -> str | None:
    """Return None if the output is accepted, and otherwise where it first differs from the answer."""
    with _parted(output, answer, flags) as parted:
        if parted is None:
            return None
        got, expected = parted
        if not got.waiting():
            return f"line {expected.line()}: expected {expected.show()}, got the end of the output"
        if not expected.waiting():
            return f"line {got.line()}: expected the end of the output, got {got.show()}"
        omit = _alike(got, expected)
        return f"line {got.line()}: expected {expected.show(omit)}, got {got.show(omit)}"


def locate(output: bytes, answer: Path, flags: tuple[str, ...]) -> tuple[int, int] | None:
    """The offsets in the output and in the answer of the tokens that `compare` names."""
    with _parted(output, answer, flags) as parted:
        if parted is None:
            return None
        got, expected = parted
        omit = _alike(got, expected) if got.waiting() and expected.waiting() else 0
        return (
            got.position() + omit if got.waiting() else len(output),
            expected.position() + omit if expected.waiting() else answer.stat().st_size,
        )


@contextmanager
def _parted(
    output: bytes, answer: Path, flags: tuple[str, ...]
) -> Iterator["tuple[_Tokens, _Tokens] | None"]:
    """The two texts at the first tokens in which they differ, or None if there are none."""
    rules = parse_flags(flags)
    # Not mmap: that kills the process if a setter saves a shorter answer while it is being read.
    descriptor = os.open(answer, os.O_RDONLY)
    try:
        yield _compare(
            lambda start, size: output[start : start + size],
            lambda start, size: os.pread(descriptor, size, start),
            rules,
        )
    finally:
        os.close(descriptor)


def _compare(output: Read, answer: Read, flags: Flags) -> "tuple[_Tokens, _Tokens] | None":
    start = _first_unequal_chunk(output, answer, flags)
    if start is None:
        return None
    got, expected = _Tokens(output, start, flags), _Tokens(answer, start, flags)
    while count := min(got.waiting(), expected.waiting()):
        index = _first_mismatch(got.peek(count), expected.peek(count), flags.tolerance)
        got.advance(count if index is None else index)
        expected.advance(count if index is None else index)
        if index is not None:
            break
    return (got, expected) if got.waiting() or expected.waiting() else None


def _first_unequal_chunk(output: Read, answer: Read, flags: Flags) -> int | None:
    """A token boundary up to which both texts are the same, or None if they are to the end."""
    boundary = position = 0
    while True:
        got, expected = output(position, CHUNK), answer(position, CHUNK)
        if got != expected and (flags.case_sensitive or got.lower() != expected.lower()):
            return boundary
        if len(got) < CHUNK:
            return None
        if whole := _whole_tokens(got):
            boundary = position + whole
        position += CHUNK


def _whole_tokens(chunk: bytes) -> int:
    """The length of the chunk without a last token that may go on in the next."""
    return max(map(chunk.rfind, _SPACES)) + 1


def _first_mismatch(got: list[bytes], expected: list[bytes], tolerance: Tolerance | None) -> int | None:
    if got == expected or (tolerance and tolerance.accepts_all(got, expected)):
        return None
    for index, (mine, theirs) in enumerate(zip(got, expected, strict=True)):
        if mine != theirs and not (tolerance and tolerance.accepts(mine, theirs)):
            return index
    return None


class _Tokens:
    """A place in a text, with the batch of tokens that lies there.

    Where spacing matters, each byte of white space is a token too.
    """

    def __init__(self, read: Read, start: int, flags: Flags) -> None:
        self.read = read
        self.flags = flags
        self._start = self._end = start
        self._last = False
        self._batch: list[bytes] = []
        self._index = 0

    def waiting(self) -> int:
        """How many tokens can be peeked at. Zero only at the end of the text."""
        while self._index == len(self._batch) and not self._last:
            self._start, self._index = self._end, 0
            self._batch = self._next_batch()
        return len(self._batch) - self._index

    def peek(self, count: int) -> list[bytes]:
        return self._batch[self._index : self._index + count]

    def advance(self, count: int) -> None:
        self._index += count

    def _next_batch(self) -> list[bytes]:
        chunk = self.read(self._start, CHUNK)
        self._last = len(chunk) < CHUNK
        size = len(chunk) if self._last else _whole_tokens(chunk)
        if not size and not self._last:
            self._end = skip(self.read, self._start, _WORD)
            return [self._stand_in()]
        self._end += size
        chunk = _fold(chunk[:size], self.flags)
        return _words_and_spaces(chunk) if self.flags.space_change_sensitive else chunk.split()

    def _stand_in(self) -> bytes:
        """A short token that compares as the long one (a chunk or more) in this batch does."""
        if self.flags.tolerance and (value := long_number(self.read, self._start, self._end)) is not None:
            return repr(value).encode()
        digest = hashlib.sha256()
        for piece in _pieces(self.read, self._start, self._end):
            digest.update(_fold(piece, self.flags))
        return b"long " + digest.digest()  # No real token has a space in it.

    def position(self) -> int:
        """Where in the text the next token starts."""
        pattern = _WORD_OR_SPACE if self.flags.space_change_sensitive else _WORD
        matches = islice(pattern.finditer(self.read(self._start, CHUNK)), self._index, None)
        return self._start + next((match.start() for match in matches), 0)

    def line(self) -> int:
        return 1 + sum(piece.count(b"\n") for piece in _pieces(self.read, 0, self.position()))

    def show(self, omit: int = 0) -> str:
        """The next token without its first bytes: shortened, and safe to print."""
        match = _WORD_OR_SPACE.match(self.read(self.position() + omit, SHOWN + 1))
        token = match[0] if match else b""
        if token in _SPACES:
            return _SPACES[token]
        text = token[:SHOWN].decode(errors="backslashreplace")
        text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
        return ("..." if omit else "") + text + ("..." if len(token) > SHOWN else "")


def _words_and_spaces(chunk: bytes) -> list[bytes]:
    if b"\0" in chunk:
        return _WORD_OR_SPACE.findall(chunk)
    # Splitting at a byte that the text does not use is much faster than the pattern.
    for space in _SPACES:
        chunk = chunk.replace(space, b"\0%b\0" % space)
    return list(filter(None, chunk.split(b"\0")))


def _fold(text: bytes, flags: Flags) -> bytes:
    return text if flags.case_sensitive else text.lower()


def _pieces(read: Read, start: int, end: int) -> Iterator[bytes]:
    return (read(position, min(CHUNK, end - position)) for position in range(start, end, CHUNK))


def _alike(got: _Tokens, expected: _Tokens) -> int:
    """How many bytes to leave out of two long tokens that begin alike, to show the part where they differ."""
    shared = 0
    for pieces in zip(_token_pieces(got), _token_pieces(expected), strict=False):
        mine, theirs = (_fold(piece, got.flags) for piece in pieces)
        if mine != theirs:
            shared += sum(takewhile(bool, map(eq, mine, theirs)))
            break
        shared += len(mine)
    return shared - SHOWN // 2 if shared >= SHOWN else 0


def _token_pieces(tokens: _Tokens) -> Iterator[bytes]:
    start = tokens.position()
    return _pieces(tokens.read, start, skip(tokens.read, start, _WORD))
