"""Turns a program into hashes of its k-grams, blind to comments, layout, names and literals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from judged.similarity.syntax import Syntax
from judged.similarity.tokens import Ints, decode, lexer, role_table
from judged.similarity.unused import UNUSED, used_parts

K = 8
WINDOW = 4  # so any shared run of K + WINDOW - 1 tokens shares a winnowed hash
FULL_LENGTH = 100  # grams, or about 15 lines: a shorter function is more likely a stock helper

_MULTIPLIER = np.int64(0x5851F42D4C957F2D)
# Optional braces, redundant brackets, modifiers and types are the cheapest things to change in a copy.
_IGNORED = role_table(b"{}();,mt\n\t")
_ANONYMOUS = role_table(b"nl")


@dataclass(frozen=True, slots=True)
class Grams:
    hashes: Ints
    starts: Ints  # for each hash, where its K tokens start in `tokens`
    lengths: Ints  # for each hash, how many its function has
    tokens: Ints  # the tokens that were hashed, as positions among all of the program's tokens
    unused: NDArray[np.bool_]  # for each of the program's tokens


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """All that is kept of a program."""

    hashes: Ints  # distinct
    lengths: NDArray[np.uint8]  # of the longest function that holds each, up to FULL_LENGTH
    winnowed: NDArray[np.bool_]


def grams(files: dict[str, bytes], syntax: Syntax, keep_all: bool = False) -> Grams:
    lex = lexer(syntax)
    words = [lex.words(decode(content)) for content in files.values()]
    file_codes = [lex.codes(file_words) for file_words in words]
    file_roles = [codes.astype(np.uint8) for codes in file_codes]
    parts = used_parts(list(zip(words, file_roles, strict=True)), syntax, keep_all)
    unused, roles = parts == UNUSED, np.concatenate(file_roles)

    tokens = np.flatnonzero(~(unused | _IGNORED[roles]))
    if len(tokens) < K:
        return Grams(tokens[:0], tokens[:0], tokens[:0], tokens, unused)
    hashes = _hash(np.concatenate(file_codes)[tokens], roles[tokens])
    # No gram spans two functions, so their order does not matter.
    stretch = np.cumsum(np.diff(parts[tokens], prepend=0) != 0)
    starts = np.flatnonzero(stretch[: len(hashes)] == stretch[K - 1 :])
    functions = parts[tokens[starts]]
    return Grams(hashes[starts], starts, np.bincount(functions)[functions], tokens, unused)


def fingerprint(files: dict[str, bytes], syntax: Syntax) -> Fingerprint:
    found = grams(files, syntax)
    hashes, places = np.unique(found.hashes, return_inverse=True)
    lengths, winnowed = np.zeros(len(hashes), np.uint8), np.zeros(len(hashes), np.bool_)
    np.maximum.at(lengths, places, np.minimum(found.lengths, FULL_LENGTH).astype(np.uint8))
    winnowed[winnow(places)] = True  # places are in the order of their hashes
    return Fingerprint(hashes, lengths, winnowed)


def _hash(codes: Ints, roles: NDArray[np.uint8]) -> Ints:
    """A name is known only by how far back in the gram it last appeared.

    That survives any renaming, yet tells `a[i] = a[j]` from `a[i] = b[i]`.
    """
    symbols = np.where(_ANONYMOUS[roles], roles, codes)
    back = np.zeros(len(codes), np.int64)
    for distance in range(K - 1, 0, -1):
        back[distance:][codes[distance:] == codes[:-distance]] = distance
    back[roles != ord("n")] = 0

    count = len(codes) - K + 1
    hashes = np.zeros(count, np.int64)
    for offset in range(K):
        seen = back[offset : offset + count]
        hashes += symbols[offset : offset + count] + ((seen * (seen <= offset)) << 40)
        hashes *= _MULTIPLIER
        hashes ^= hashes >> 29
    return hashes


def winnow(hashes: Ints) -> Ints:
    """The smallest hash of each window (Schleimer, Wilkerson and Aiken's winnowing), with repeats."""
    for _ in range(min(WINDOW, len(hashes)) - 1):
        hashes = np.minimum(hashes[:-1], hashes[1:])
    return hashes


def distinct(values: Ints) -> Ints:
    """Sorted. `np.unique` hashes first, which is several times slower on these arrays."""
    ordered = np.sort(values)
    keep = np.ones(len(ordered), np.bool_)
    keep[1:] = ordered[1:] != ordered[:-1]
    return ordered[keep]
