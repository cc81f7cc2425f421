"""Turns a program into grams: hashes of short runs of its tokens.

A *shape* gram is blind to comments, layout, names and literals. A *wording* gram is two neighbouring words,
of the code or of a comment, as they are spelled. A wording gram's hash is odd, and a shape gram's is even.
"""

import re
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from judged.similarity.syntax import Syntax
from judged.similarity.tokens import WORDY, Bools, Ints, Roles, decode, lexer, role_table
from judged.similarity.unused import NO_PART, functions

Hashes = NDArray[np.uint32]

K = 8  # tokens in a shape gram
FULL_LENGTH = 100  # tokens, or about 15 lines: a shorter function is more likely a stock helper

_MULTIPLIER = np.int64(0x5851F42D4C957F2D)
# Optional braces, redundant brackets, modifiers and types are the cheapest things to change in a copy.
_IGNORED = role_table(b"{}();,mt\n\t")
_ANONYMOUS = role_table(b"nl")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class Grams:
    """A program's grams in order, shape first, with their places among its tokens."""

    hashes: Hashes
    first: Ints  # for each hash, its first token
    last: Ints
    lengths: Ints  # for each hash, the tokens in its function
    parts: Ints  # for each token, its function
    used: Bools  # for each token


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """A program's distinct grams, which are all that scoring needs."""

    hashes: Hashes
    lengths: NDArray[np.uint8]  # of the longest function that holds each, up to FULL_LENGTH
    used: Bools


def grams(files: dict[str, bytes], syntax: Syntax) -> Grams:
    lex = lexer(syntax)
    file_words = [lex.words(decode(content)) for content in files.values()]
    file_codes = [lex.codes(words) for words in file_words]
    codes = np.concatenate(file_codes)
    roles = codes.astype(np.uint8)
    is_code = roles != ord("c")
    parts, used = np.full(len(codes), NO_PART), ~is_code
    parts[is_code], used[is_code] = functions(list(map(_without_comments, file_words, file_codes)), syntax)

    # No gram spans two functions, so their order does not matter.
    tokens = np.flatnonzero((parts != NO_PART) & ~_IGNORED[roles])
    tokens = tokens[np.argsort(parts[tokens], kind="stable")]
    within, spelled = parts[tokens], codes[tokens]
    shape = np.flatnonzero(within[: 1 - K] == within[K - 1 :])
    wording, wording_hashes = _wording(spelled, within)

    words, comments = list(chain.from_iterable(file_words)), np.flatnonzero(~is_code)
    prose = [_WORD.findall(words[at].lower()) for at in comments.tolist()]
    owners = np.repeat(comments, [len(own) for own in prose])
    remarks, remark_hashes = _wording(lex.codes(list(chain.from_iterable(prose))), owners)

    hashes = np.concatenate([_shape(spelled, roles[tokens])[shape] & ~1, wording_hashes, remark_hashes])
    starts = np.concatenate([shape, wording])
    return Grams(
        hashes.astype(np.uint32),
        first=np.concatenate([tokens[starts], owners[remarks]]),
        last=np.concatenate([tokens[shape + K - 1], tokens[wording + 1], owners[remarks]]),
        lengths=np.concatenate([np.bincount(within)[within[starts]], np.full(len(remarks), FULL_LENGTH)]),
        parts=parts,
        used=used,
    )


def fingerprint(files: dict[str, bytes], syntax: Syntax) -> Fingerprint:
    found = grams(files, syntax)
    # One sort puts last, for each hash, the use that counts most.
    lengths = np.minimum(found.lengths, FULL_LENGTH)
    packed = np.sort(found.hashes.astype(np.int64) << 9 | found.used[found.first] * 256 | lengths)
    packed = packed[_run_ends(packed >> 9)]
    return Fingerprint((packed >> 9).astype(np.uint32), packed.astype(np.uint8), packed & 256 > 0)


def distinct(hashes: Hashes) -> Hashes:
    """The distinct hashes, sorted. `np.unique` is several times slower on these arrays."""
    ordered = np.sort(hashes)
    return ordered[_run_ends(ordered)]


def _run_ends(ordered: Ints | Hashes) -> Bools:
    ends = np.ones(len(ordered), np.bool_)
    ends[:-1] = ordered[1:] != ordered[:-1]
    return ends


def _without_comments(words: list[str], codes: Ints) -> tuple[list[str], Roles]:
    roles = codes.astype(np.uint8)
    is_code = roles != ord("c")
    return list(compress(words, is_code.tobytes())), roles[is_code]


def _wording(codes: Ints, within: Ints) -> tuple[Ints, Ints]:
    """Where each wording gram starts, and its hash. `i = 0` says nothing, so one word must be longer."""
    starts = np.flatnonzero((within[:-1] == within[1:]) & ((codes[:-1] | codes[1:]) & WORDY > 0))
    return starts, (codes[starts] * _MULTIPLIER + codes[starts + 1]) * _MULTIPLIER >> 32 | 1


def _shape(codes: Ints, roles: Roles) -> Ints:
    """Hashes every run of K tokens. A name is known only by how far back in the run it last appeared.

    That survives any renaming, yet tells `a[i] = a[j]` from `a[i] = b[i]`.
    """
    symbols = np.where(_ANONYMOUS[roles], roles, codes)
    back = np.zeros(len(codes), np.int64)
    for distance in range(K - 1, 0, -1):
        back[distance:][codes[distance:] == codes[:-distance]] = distance
    back[roles != ord("n")] = 0

    count = max(len(codes) - K + 1, 0)
    hashes = np.zeros(count, np.int64)
    for offset in range(K):
        seen = back[offset : offset + count]
        hashes += symbols[offset : offset + count] + ((seen * (seen <= offset)) << 41)
        hashes *= _MULTIPLIER
        hashes ^= hashes >> 29
    return hashes
