"""Weighs each gram by how unusual it is, and scores pairs by the weight that they share."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from judged.similarity.fingerprints import distinct
from judged.similarity.index import candidates
from judged.similarity.model import Entry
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


@dataclass(frozen=True, slots=True)
class Program:
    entry: Entry
    hashes: Ints  # distinct
    winnowed: Ints  # distinct


class Pool:
    """The programs for one problem in one language. Idioms are common or rare within a language."""

    def __init__(self, programs: list[Program]) -> None:
        self.programs = sorted(programs, key=lambda program: (program.entry.author, program.entry.name))
        by_author = [list(own) for _, own in groupby(self.programs, lambda program: program.entry.author)]
        self._authors = np.repeat(np.arange(len(by_author)), [len(own) for own in by_author])
        written = [distinct(np.concatenate([program.hashes for program in own])) for own in by_author]
        self.hashes, authors = np.unique(np.concatenate(written), return_counts=True)
        crowd = len(by_author) + _UNSEEN_AUTHORS
        self._rarity: Floats = np.log(crowd / np.maximum(authors, 2)) / np.log(crowd / 2)
        self._relevance: Floats = np.ones(len(self.hashes))

    def discount(self, problems: Ints, base: Ints) -> None:
        """Code that also solves other problems is a template. `problems` counts them for each hash."""
        self._relevance = np.where(np.isin(self.hashes, base), 0, 1 / problems)

    def weights(self, hashes: Ints) -> Floats:
        at = np.searchsorted(self.hashes, hashes)
        return self._rarity[at] * self._relevance[at]

    def scores(self, partners: int, min_score: float) -> Iterator[tuple[Entry, Entry, float]]:
        weights = self._rarity * self._relevance
        # Both sums of a pair come from one look-up: weight in the real part, evidence in the imaginary.
        worth = weights + 1j * np.maximum(self._rarity, _LEAST_EVIDENCE) * (weights > 0)
        grams = [np.searchsorted(self.hashes, program.hashes) for program in self.programs]
        sizes = np.array([weights[own].sum() for own in grams])
        winnowed = (np.searchsorted(self.hashes, program.winnowed) for program in self.programs)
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
                yield self.programs[program].entry, self.programs[other].entry, score


def _score(shared: Floats, evidence: Floats, size: float, other_sizes: Floats) -> Floats:
    """The share of the smaller program that is in the larger, lowered as their sizes part.

    Dividing by the smaller alone would match a short program with any long one that holds its idioms.
    Dividing by the larger would let padding hide a copy.
    """
    scale = np.minimum(size, other_sizes) ** 0.75 * np.maximum(size, other_sizes) ** 0.25
    return np.minimum(shared / scale, evidence / _FULL_EVIDENCE)
