"""Weighs each gram by how unusual it is, and scores pairs of programs by the weight that they share.

Code that seems unused is left out of a program's size, unless the other program has it too. It then counts in
full if either uses it, or if these two alone have it. So leaving out padding hides no copy, while a library
that many paste and none calls fades away.
"""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from judged.similarity.fingerprints import FULL_LENGTH, Fingerprint, Hashes, distinct
from judged.similarity.model import HandIn
from judged.similarity.tokens import Ints

Floats = NDArray[np.float64]

# Rarity is reckoned as if this many more authors had shared nothing. Among two or three files,
# "everyone has it" says little.
_UNSEEN_AUTHORS = 10
# A pair scores at most its evidence divided by this: about six lines whose shape nobody else wrote.
_FULL_EVIDENCE = 50
# The least evidence in a common shape gram, so that a long program stays evidence however many hand it in,
# while a short one does not.
_LEAST_EVIDENCE = 0.5
# The most evidence in a wording gram, and the authors for each who wrote it that this takes.
_RARE_WORDING, _RARE_AMONG = 3, 50

_INDEXED = 3  # one gram in this many is enough to propose partners
_POSTINGS_PER_PARTNER = 64
_LEAST_VOTES = 0.2  # a partner holds at least this times the lowest listed score of the weight that was read


class Cohort:
    """The programs for one problem in one language. Idioms are common or rare within a language.

    Each program is scored against `partners` others at most, so the cost is linear.
    """

    def __init__(self, programs: list[tuple[HandIn, Fingerprint]], partners: int) -> None:
        self.hand_ins, self._prints = zip(*sorted(programs, key=lambda one: _order(one[0])), strict=True)
        self._partners = partners
        by_author = groupby(zip(self.hand_ins, self._prints, strict=True), lambda one: one[0].author)
        written = [[own.hashes for _, own in group] for _, group in by_author]
        self._authors = np.repeat(np.arange(len(written)), [len(own) for own in written])
        # Programs of one side are not paired: an author's, or all earlier work.
        self._sides = np.where([one.earlier for one in self.hand_ins], -1, self._authors)
        self.hashes, self._writers = np.unique(
            np.concatenate([distinct(np.concatenate(own)) for own in written]), return_counts=True
        )

    def weigh(self, problems: Ints, starter: Hashes) -> None:
        """Gets ready to score. `problems` counts, for each of `hashes`, the problems that it appears in."""
        places = [np.searchsorted(self.hashes, own.hashes).astype(np.int32) for own in self._prints]
        # The longest, so that nobody can make another's code count for less by cutting a copy of it up.
        lengths = np.zeros(len(self.hashes), np.uint8)
        for grams, own in zip(places, self._prints, strict=True):
            np.maximum.at(lengths, grams, own.lengths)
        authors, writers = self._authors[-1] + 1, np.maximum(self._writers, 2)
        rarity = np.log((authors + _UNSEEN_AUTHORS) / writers) / np.log((authors + _UNSEEN_AUTHORS) / 2)
        weights = rarity * lengths / FULL_LENGTH / problems
        weights[np.isin(self.hashes, starter)] = 0
        self._sizes = np.array(
            [
                np.bincount(own.hashes & 1, weights[grams] * own.used, minlength=2)
                for grams, own in zip(places, self._prints, strict=True)
            ]
        )

        # From here on only grams that two authors share matter, and they are numbered anew.
        shared = (self._writers > 1) & (weights > 0)
        numbers = (np.cumsum(shared) - 1).astype(np.int32)
        self._grams = []  # of each program: twice the gram's number, plus one if it is unused there
        for grams, own in zip(places, self._prints, strict=True):
            kept = shared[grams]
            self._grams.append(numbers[grams[kept]] * 2 + ~own.used[kept])
        self.hashes, self._weights = self.hashes[shared], weights[shared]
        self._unused_share = 1 / ((writers[shared] - 1) * problems[shared])
        # A class learns its names from one teacher, so only wording that is seen to be rare says anything.
        surprise = np.clip(np.log(authors / writers[shared]) / np.log(_RARE_AMONG), 0, 1)
        self._weights *= np.where(self.hashes & 1, surprise, 1)
        self._evidence = np.where(
            self.hashes & 1,
            _RARE_WORDING * surprise**2 / problems[shared],
            np.maximum(rarity[shared], _LEAST_EVIDENCE),
        )
        del self._prints, self._writers
        if len(self._grams) > self._partners:
            self._build_index()

    def worth(self, hashes: Hashes) -> tuple[Floats, Floats]:
        """The weight and the evidence of each gram, or 0 for one that no two authors share."""
        places = np.searchsorted(self.hashes[:-1], hashes)
        known = self.hashes[places] == hashes
        return self._weights[places] * known, self._evidence[places] * known

    def scores(self, programs: range, min_score: float) -> Iterator[tuple[int, int, float]]:
        """The pairs that some programs are in, as places in `hand_ins`. The partner may list a pair too."""
        # For the grams of one program: 1, plus 2 if it is unused there, plus 4 if it is wording.
        held = np.zeros(len(self.hashes), np.uint8)
        for program in programs:
            if len(others := self._candidates(program, min_score)):
                own = self._grams[program]
                held[own >> 1] = 1 + 2 * (own & 1) + 4 * (self.hashes[own >> 1] & 1)
                scores = self._score(program, others, held).round(4)
                held[own >> 1] = 0
                listed = (scores >= min_score) & (scores > 0)
                for other, score in zip(others[listed].tolist(), scores[listed].tolist(), strict=True):
                    yield min(program, other), max(program, other), score

    def _score(self, program: int, others: Ints, held: NDArray[np.uint8]) -> Floats:
        theirs = [self._grams[other] for other in others.tolist()]
        joined = np.concatenate(theirs, dtype=np.int64)
        hits = np.flatnonzero(held[joined >> 1] > 0)
        ends = np.searchsorted(hits, np.cumsum([0, *map(len, theirs)]))
        rows, found = np.repeat(np.arange(len(others)), np.diff(ends)), joined[hits]
        grams = found >> 1
        cells = rows * 8 + (held[grams] & 6) + (found & 1)
        # By partner, by shape or wording, by whether it is unused here, and by whether it is unused there.
        share = np.where(cells & 3 == 3, self._unused_share[grams], 1)
        shared = np.bincount(cells, self._weights[grams] * share, 8 * len(others)).reshape(-1, 2, 2, 2)
        size = self._sizes[program] + shared[:, :, 1, :].sum(2)
        their_sizes = self._sizes[others] + shared[:, :, :, 1].sum(2)
        # For the shape, dividing by the smaller size would match a short program with any long one that holds
        # its idioms, and dividing by the larger would let added code hide a copy.
        scale = np.sqrt(size * their_sizes)[:, 0], np.maximum(size, their_sizes)[:, 1]
        shape, wording = shared.sum((2, 3)).T / np.maximum(scale, 1e-9)
        evidence = np.bincount(rows, self._evidence[grams] * share, len(others))
        # Wording only adds, so renaming hides nothing.
        scores: Floats = np.minimum(shape + (1 - shape) * wording / 2, evidence / _FULL_EVIDENCE)
        return scores

    def _build_index(self) -> None:
        """Lists the programs that hold each indexed gram, as `gram * programs + program`, sorted."""
        count = len(self._grams)
        self._postings = np.concatenate(
            [self._indexed(program) * count + program for program in range(count)]
        )
        self._postings.sort()
        self._list_starts = np.searchsorted(self._postings, np.arange(len(self.hashes) + 1) * count)

    def _indexed(self, program: int) -> Ints:
        grams = self._grams[program] >> 1
        return np.asarray(grams[self.hashes[grams] % _INDEXED == 0], np.int64)

    def _candidates(self, program: int, min_score: float) -> Ints:
        """The programs to score one against: all later ones, or in a large cohort the closest.

        The index is read from the rarest gram on, and in a long list only next to the program's own place.
        That still chains a large group of copies together, without listing every pair in it.
        """
        count, partners = len(self._grams), self._partners
        first, after = np.searchsorted(self._sides, self._sides[program] + np.arange(2))
        if count <= partners:
            return np.arange(after, count)
        own = self._indexed(program)
        own = own[np.argsort(-self._weights[own], kind="stable")]
        lows, highs = self._list_starts[own], self._list_starts[own + 1]
        read = np.cumsum(np.minimum(highs - lows, 2 * partners)) <= partners * _POSTINGS_PER_PARTNER
        own, lows, highs = own[read], lows[read], highs[read]
        left, right = np.searchsorted(self._postings, own * count + np.array([[first], [after]]))
        starts = np.append(np.maximum(left - partners, lows), right)
        places = _ranges(starts, np.append(left, np.minimum(right + partners, highs)) - starts)
        grams, holders = np.divmod(self._postings[places], count)
        others, which = np.unique(holders, return_inverse=True)
        votes = np.bincount(which, self._weights[grams])
        likely = votes >= self._weights[own].sum() * min_score * _LEAST_VOTES
        ranked = others[likely][np.argsort(-votes[likely], kind="stable")]
        # One program of each author, so that somebody's many attempts do not take every place.
        closest = np.sort(np.unique(self._authors[ranked], return_index=True)[1])
        chosen: Ints = ranked[closest[:partners]]
        return chosen


def _order(one: HandIn) -> tuple[bool, str, float, str]:
    return not one.earlier, one.author, one.submitted.timestamp() if one.submitted else 0, one.name


def _ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges that begin at `starts`, end to end."""
    shifts: Ints = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return shifts + np.arange(len(shifts))
