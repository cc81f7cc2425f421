"""Proposes pairs through an inverted index, at a bounded cost for each program."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from judged.similarity.fingerprints import distinct
from judged.similarity.tokens import Ints

_POSTINGS_PER_PARTNER = 64


def candidates(
    fingerprints: list[Ints], authors: Ints, weights: NDArray[np.float64], partners: int
) -> Iterator[tuple[int, Ints]]:
    """Each program, with the later programs of other authors that it should be scored against.

    A program proposes the `partners` that share most weight with it, reading its rarest fingerprints first.
    In a long posting list it reads only the entries next to its own. That still chains a large group of
    copies together, without listing every pair in it. Programs must be in order of `authors`.
    """
    count = len(fingerprints)
    owners = np.repeat(np.arange(count), [len(own) for own in fingerprints])
    postings = np.sort(np.concatenate(fingerprints) * count + owners)  # by fingerprint, then by program
    list_starts = np.concatenate([[0], np.cumsum(np.bincount(postings // count))])
    first, after = np.searchsorted(authors, authors), np.searchsorted(authors, authors, "right")

    pairs = []
    for program, own in enumerate(fingerprints):
        left = np.searchsorted(postings, own * count + first[program])
        right = np.searchsorted(postings, own * count + after[program])
        before = np.minimum(left - list_starts[own], partners)
        behind = np.minimum(list_starts[own + 1] - right, partners)
        order = np.argsort(-weights[own], kind="stable")
        order = order[np.cumsum((before + behind)[order]) <= partners * _POSTINGS_PER_PARTNER]
        starts = np.concatenate([(left - before)[order], right[order]])
        read = postings[_ranges(starts, np.concatenate([before[order], behind[order]]))]
        others, which = np.unique(read % count, return_inverse=True)
        votes = np.bincount(which, weights[read // count])
        best = others[np.argsort(-votes, kind="stable")[:partners]]
        pairs.append(np.minimum(best, program) * count + np.maximum(best, program))

    proposed = distinct(np.concatenate(pairs))
    bounds = np.searchsorted(proposed, np.arange(count + 1) * count).tolist()
    for program in range(count):
        if bounds[program] < bounds[program + 1]:
            yield program, proposed[bounds[program] : bounds[program + 1]] % count


def _ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges that begin at `starts`, end to end."""
    shifts: Ints = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return shifts + np.arange(len(shifts))
