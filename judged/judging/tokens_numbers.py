"""Numbers for the default checker: which tokens are numbers, and when two are close enough.

A number is a decimal with an optional sign and exponent that fits a double. Everything else,
such as nan, inf, 0x1p0, 1_0 and 1e999, is a word and matches only itself.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import compress
from operator import ne, sub

import msgspec

Read = Callable[[int, int], bytes]
"""Takes a start and a size, and returns that part of a text: less only at its end."""

# Within these bytes float() accepts exactly the format's grammar.
_NUMERALS = b"0123456789+-.eE"
_DIGITS = re.compile(rb"[0-9]+")
_ZEROS = re.compile(rb"0+")
_EXTREME_EXPONENT = re.compile(rb"e[+-]?[0-9]{3}")
_STEP = 1 << 14
_SIGNIFICANT = 800  # No double has more digits, nor has the midpoint of two.
_decode_floats = msgspec.json.Decoder(list[float]).decode


class Tolerance(msgspec.Struct, frozen=True):
    """How far a number may be from the answer. Either bound is enough; the relative one is a share of it."""

    absolute: float = 0.0
    relative: float = 0.0

    def accepts(self, got: bytes, expected: bytes) -> bool:
        mine, theirs = number(got), number(expected)
        return mine is not None and theirs is not None and self._close([mine], [theirs])

    def accepts_all(self, got: list[bytes], expected: list[bytes]) -> bool:
        """Whether each pair of tokens is either the same or two numbers that are close enough."""
        differs = list(map(ne, got, expected))
        mine, theirs = _numbers(list(compress(got, differs))), _numbers(list(compress(expected, differs)))
        return mine is not None and theirs is not None and self._close(mine, theirs)

    def _close(self, got: list[float], expected: list[float]) -> bool:
        absolute, relative = self.absolute, self.relative
        for error, value in zip(map(abs, map(sub, got, expected)), expected, strict=True):
            if error > absolute and error > relative * abs(value):
                return False
        return True


def number(token: bytes) -> float | None:
    """A token's value, or None if the format does not take it for a number."""
    values = _numbers([token])
    return values[0] if values else None


def _numbers(tokens: list[bytes]) -> list[float] | None:
    """The tokens' values, or None unless all are numbers."""
    text = b",".join(tokens)
    if len(text.translate(None, _NUMERALS)) > max(len(tokens) - 1, 0):
        return None
    # The JSON parser is several times faster than float(), but it refuses +1, 01 and .5, and with
    # an extreme exponent it can be slow or even miss an overflow.
    if not _EXTREME_EXPONENT.search(text.lower()):
        with suppress(msgspec.DecodeError):
            return _decode_floats(b"[%b]" % text)
    try:
        values = list(map(float, tokens))
    except ValueError:
        return None
    return None if math.inf in values or -math.inf in values else values


def skip(read: Read, position: int, run: re.Pattern[bytes]) -> int:
    """Where a run of bytes that starts at the position ends, however long it is."""
    while match := run.match(read(position, _STEP)):
        position += match.end()
    return position


def long_number(read: Read, start: int, end: int) -> float | None:
    """The value of a token too long to hold, found by dropping the digits that cannot matter."""
    sign, whole = _sign(read, start)
    point = skip(read, whole, _DIGITS)
    fraction = point + (read(point, 1) == b".")
    last = skip(read, fraction, _DIGITS)
    exponent = _exponent(read, last, end)
    if exponent is None or (whole == point and fraction == last):
        return None
    first = skip(read, whole, _ZEROS)
    if first == point:
        first = skip(read, fraction, _ZEROS)
    exponent += (point if first < point else fraction) - first
    digits = read(first, min(last - first, _SIGNIFICANT)).replace(b".", b"")
    return number(b"%b0.%b0e%d" % (sign, digits, exponent))


def _sign(read: Read, position: int) -> tuple[bytes, int]:
    sign = read(position, 1)
    return (sign, position + 1) if sign in (b"+", b"-") else (b"", position)


def _exponent(read: Read, start: int, end: int) -> int | None:
    if start == end:
        return 0
    sign, digits = _sign(read, start + 1)
    if read(start, 1) not in (b"e", b"E") or digits == end or skip(read, digits, _DIGITS) != end:
        return None
    first = skip(read, digits, _ZEROS)
    # Twenty digits already give zero or an overflow, whatever stands before them.
    return int(sign + b"0" + read(first, min(end - first, 20)))
