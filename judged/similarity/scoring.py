"""Weighs each gram by how unusual it is, and scores pairs by the weight that they share."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from judged.similarity.fingerprints import FULL_LENGTH, Fingerprint, distinct
from judged.similarity.index import candidates
from judged.similarity.model import HandIn
from judged.similarity.tokens import Ints

Floats = NDArray[np.float64]

# Rarity is reckoned as if this many more authors had shared nothing. Among two or three files,
# "everyone has it" says little.
_UNSEEN_AUTHORS = 10
# A pair scores at most its evidence divided by this: about six lines that nobody else wrote.
_FULL_EVIDENCE = 50
# The least that a common gram adds to the evidence, so that a long program stays evidence however many
# hand it in, while a short one does not.
_LEAST_EVIDENCE = 0.3


class Pool:
    """The programs for one problem in one language. Idioms are common or rare within a language."""

    def __init__(self, programs: list[tuple[HandIn, Fingerprint]]) -> None:
        programs = sorted(programs, key=lambda program: (program[0].author, program[0].name))
        self._entries, self._prints = zip(*programs, strict=True)
        by_author = [[own for _, own in group] for _, group in groupby(programs, lambda one: one[0].author)]
        self._authors = np.repeat(np.arange(len(by_author)), [len(prints) for prints in by_author])
        written = [distinct(np.concatenate([own.hashes for own in prints])) for prints in by_author]
        self.hashes, authors = np.unique(np.concatenate(written), return_counts=True)
        self._grams = [np.searchsorted(self.hashes, own.hashes) for own in self._prints]
        crowd = len(by_author) + _UNSEEN_AUTHORS
        self._rarity: Floats = np.log(crowd / np.maximum(authors, 2)) / np.log(crowd / 2)
        # The longest, so that nobody can make another's code count for less by cutting a copy of it up.
        lengths = np.zeros(len(self.hashes), np.uint8)
        for grams, own in zip(self._grams, self._prints, strict=True):
            lengths[grams] = np.maximum(lengths[grams], own.lengths)
        self._weights: Floats = self._rarity * lengths / FULL_LENGTH

    def discount(self, problems: Ints, base: Ints) -> None:
        """Code that also solves other problems is a template. `problems` counts them for each hash."""
        self._weights *= np.where(np.isin(self.hashes, base), 0, 1 / problems)

    def weights(self, hashes: Ints) -> Floats:
        return self._weights[np.searchsorted(self.hashes, hashes)]

    def scores(self, partners: int, min_score: float) -> Iterator[tuple[HandIn, HandIn, float]]:
        weights, grams = self._weights, self._grams
        # Both sums of a pair come from one look-up: weight in the real part, evidence in the imaginary.
        worth = weights + 1j * np.maximum(self._rarity, _LEAST_EVIDENCE) * (weights > 0)
        sizes = np.array([weights[own].sum() for own in grams])
        winnowed = (own[its.winnowed] for own, its in zip(grams, self._prints, strict=True))
        fingerprints = [own[weights[own] > 0] for own in winnowed]

        held = np.zeros_like(worth)
        for program, others in candidates(fingerprints, self._authors, weights, partners):
            own, theirs = grams[program], [grams[other] for other in others.tolist()]
            held[own] = worth[own]
            shared = np.add.reduceat(held[np.concatenate(theirs)], np.cumsum([0, *map(len, theirs[:-1])]))
            held[own] = 0
            scores = _score(shared.real, shared.imag, sizes[program], sizes[others]).round(4)
            listed = scores >= min_score
            for other, score in zip(others[listed].tolist(), scores[listed].tolist(), strict=True):
                yield self._entries[program], self._entries[other], score


def _score(shared: Floats, evidence: Floats, size: float, other_sizes: Floats) -> Floats:
    """The share of the smaller program that is in the larger, lowered as their sizes part.

    Dividing by the smaller alone would match a short program with any long one that holds its idioms.
    Dividing by the larger would let padding hide a copy.
    """
    scale = np.minimum(size, other_sizes) ** 0.75 * np.maximum(size, other_sizes) ** 0.25
    return np.minimum(shared / scale, evidence / _FULL_EVIDENCE)
