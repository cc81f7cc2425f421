"""Compares entries, problem by problem, and ranks the pairs and clusters."""

import os
import signal
from collections import defaultdict
from collections.abc import Iterable
from itertools import starmap

import numpy as np

from judged.similarity.fingerprints import Fingerprint, fingerprint, grams
from judged.similarity.groups import clusters
from judged.similarity.model import DEFAULT_MIN_SCORE, Findings, HandIn, Pair
from judged.similarity.passages import Evidence, evidence
from judged.similarity.scoring import Pool
from judged.similarity.syntax import OTHER, Syntax, syntax_of
from judged.similarity.tokens import Ints

# Each entry proposes this budget's share of partners, so a small collection is compared in full
# and a large one in linear time.
_PAIR_BUDGET = 250_000
_FEWEST_PARTNERS = 16
_PROGRAMS_PER_PROCESS = 100  # fewer would not pay for starting it


class Comparison:
    """Holds the fingerprints of a collection. `base` is the organiser's starter code, by file name."""

    def __init__(self, entries: Iterable[HandIn], base: dict[str, bytes] | None = None) -> None:
        self._entries = {entry.name: entry for entry in entries}
        owners = [(entry, *one) for entry in self._entries.values() for one in _by_syntax(entry).items()]
        prints = _fingerprints([(files, syntax) for _, syntax, files in owners])
        programs: dict[tuple[str, Syntax], list[tuple[HandIn, Fingerprint]]] = defaultdict(list)
        for (entry, syntax, _), its in zip(owners, prints, strict=True):
            programs[entry.problem, syntax].append((entry, its))
        self._pools = {key: Pool(members) for key, members in programs.items()}

        for syntax in {syntax for _, syntax in self._pools}:
            pools = [pool for (_, its), pool in self._pools.items() if its == syntax]
            hashes, problems = np.unique(np.concatenate([pool.hashes for pool in pools]), return_counts=True)
            starter = _starter_hashes(base or {}, syntax)
            for pool in pools:
                pool.discount(problems[np.searchsorted(hashes, pool.hashes)], starter)

    def findings(self, min_score: float = DEFAULT_MIN_SCORE) -> Findings:
        partners = max(_FEWEST_PARTNERS, _PAIR_BUDGET // max(len(self._entries), 1))
        scored = (
            _pair(*found) for pool in self._pools.values() for found in pool.scores(partners, min_score)
        )
        best: dict[tuple[str, ...], Pair] = {}
        for pair in sorted(scored, key=_rank):
            best.setdefault((pair.problem, *sorted((pair.a_author, pair.b_author))), pair)
        pairs = tuple(best.values())
        return Findings(pairs, tuple(clusters(pairs)), len(self._entries), min_score)

    def evidence(self, pair: Pair) -> Evidence:
        a, b = _by_syntax(self._entries[pair.a]), _by_syntax(self._entries[pair.b])
        shown = [
            evidence(a[syntax], b[syntax], syntax, self._pools[pair.problem, syntax].weights)
            for syntax in a
            if syntax in b
        ]
        return max(shown, key=lambda found: sum(passage.weight for passage in found.passages))


def _fingerprints(programs: list[tuple[dict[str, bytes], Syntax]]) -> list[Fingerprint]:
    """Most of a comparison's time, so it is spread over the cores."""
    processes = min(len(os.sched_getaffinity(0)), len(programs) // _PROGRAMS_PER_PROCESS)
    if processes < 2:
        return list(starmap(fingerprint, programs))
    from multiprocessing import get_context

    # Ctrl-C is the parent's to act on.
    with get_context("fork").Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        return pool.starmap(fingerprint, programs, chunksize=25)


def _by_syntax(entry: HandIn) -> dict[Syntax, dict[str, bytes]]:
    files = dict(sorted(entry.files.items()))
    grouped: dict[Syntax, dict[str, bytes]] = defaultdict(dict)
    for name, content in files.items():
        if syntax := syntax_of(name):
            grouped[syntax][name] = content
    declared = _declared_syntax(entry.language) if entry.language else None
    if files and (not grouped or (declared and declared not in grouped)):
        return {declared or OTHER: files}
    return grouped


def _declared_syntax(language: str) -> Syntax | None:
    from judged.languages import languages

    profile = languages().get(language)
    return syntax_of("source" + profile.extensions[0]) if profile and profile.extensions else None


def _starter_hashes(base: dict[str, bytes], syntax: Syntax) -> Ints:
    """Both with and without what the starter code leaves unused, since a solution may use it or not."""
    found = [
        grams({name: content}, syntax, keep_all).hashes
        for name, content in base.items()
        if syntax_of(name) in (syntax, None)
        for keep_all in (False, True)
    ]
    return np.concatenate([np.zeros(0, np.int64), *found])


def _pair(a: HandIn, b: HandIn, score: float) -> Pair:
    first = None
    if a.submitted and b.submitted and a.submitted != b.submitted:
        if b.submitted < a.submitted:
            a, b = b, a
        first = a.author
    return Pair(a.name, b.name, score, a.problem, a.author, b.author, a.submitted, b.submitted, first)


def _rank(pair: Pair) -> tuple[object, ...]:
    """Among equal scores the earliest, so that sending the same code again does not change who was first."""
    times = [time.timestamp() for time in (pair.a_submitted, pair.b_submitted) if time]
    return -pair.score, times, pair.a, pair.b
