"""Compares hand-ins, problem by problem, and ranks the pairs and the clusters."""

import signal
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from itertools import chain
from math import inf
from typing import Any, TypeVar

import numpy as np

from judged.similarity.fingerprints import Fingerprint, fingerprint
from judged.similarity.model import DEFAULT_MIN_SCORE, Cluster, HandIn, Pair, Similarities
from judged.similarity.scoring import Cohort
from judged.similarity.syntax import OTHER, Syntax, syntax_of

T = TypeVar("T")
OnProgress = Callable[[str, int, int], None]  # the step, the programs that it has done, and their total
_Author = tuple[str, str]  # the problem, and the author's name

# Each program proposes this budget's share of partners, so a small collection is compared in full
# and a large one in linear time.
_PAIR_BUDGET = 250_000
_FEWEST_PARTNERS = 16
_BATCH = 50  # programs that a process takes at a time
_PROGRAMS_PER_PROCESS = 200  # fewer would not pay for starting it
_SAMPLE = 4  # authors who stand for a large group in a shortlist


class Corpus:
    """The fingerprints of all the hand-ins in a comparison. `base` is the starter code, by file name."""

    def __init__(
        self,
        hand_ins: Iterable[HandIn],
        base: dict[str, bytes] | None = None,
        progress: OnProgress = lambda *_: None,
    ) -> None:
        self._hand_ins = {one.name: one for one in hand_ins}
        self._progress = progress
        self._cohorts = self._read()
        progress("Weighing", 0, 0)
        for syntax in {syntax for _, syntax in self._cohorts}:
            cohorts = [cohort for (_, its), cohort in self._cohorts.items() if its == syntax]
            hashes, problems = np.unique(np.concatenate([one.hashes for one in cohorts]), return_counts=True)
            starter = [
                fingerprint({name: content}, syntax).hashes
                for name, content in (base or {}).items()
                if syntax_of(name) in (syntax, None)
            ]
            for cohort in cohorts:
                cohort.weigh(
                    problems[np.searchsorted(hashes, cohort.hashes)], np.hstack([hashes[:0], *starter])
                )

    def compare(self, min_score: float = DEFAULT_MIN_SCORE) -> Similarities:
        """The pairs that score at least `min_score`, one for each two authors and problem."""
        batches = [(one, batch) for one in self._cohorts.values() for batch in _batches(len(one.hand_ins))]
        found = self._spread(
            "Scoring",
            lambda number: list(batches[number][0].scores(batches[number][1], min_score)),
            [batch for _, batch in batches],
        )
        best: dict[tuple[str, ...], Pair] = {}
        for scores, (cohort, _) in zip(found, batches, strict=True):
            for a, b, score in scores:
                one, other = cohort.hand_ins[a], cohort.hand_ins[b]
                key = one.problem, one.author, other.author
                if key not in best or score >= best[key].score:
                    pair = _pair(one, other, score)
                    best[key] = min(pair, best[key], key=_rank) if key in best else pair
        pairs = tuple(sorted(best.values(), key=_rank))
        return Similarities(pairs, tuple(_clusters(pairs)), len(self._hand_ins), min_score)

    def programs(self, pair: Pair) -> Iterator[tuple[dict[str, bytes], dict[str, bytes], Syntax, Cohort]]:
        """The two authors' files in each language that both use, with the cohort that weighs them."""
        a, b = _by_syntax(self._hand_ins[pair.a]), _by_syntax(self._hand_ins[pair.b])
        return ((a[its], b[its], its, self._cohorts[pair.problem, its]) for its in a if its in b)

    def _read(self) -> dict[tuple[str, Syntax], Cohort]:
        owners = [(one, *program) for one in self._hand_ins.values() for program in _by_syntax(one).items()]
        batches = _batches(len(owners))
        prints = self._spread(
            "Reading",
            lambda number: [fingerprint(owners[n][2], owners[n][1]) for n in batches[number]],
            batches,
        )
        programs: dict[tuple[str, Syntax], list[tuple[HandIn, Fingerprint]]] = defaultdict(list)
        for its, (one, syntax, _) in zip(chain.from_iterable(prints), owners, strict=True):
            programs[one.problem, syntax].append((one, its))
        partners = max(_FEWEST_PARTNERS, _PAIR_BUDGET // max(len(self._hand_ins), 1))
        return {key: Cohort(members, partners) for key, members in programs.items()}

    def _spread(self, step: str, work: Callable[[int], T], batches: list[range]) -> Iterator[T]:
        """Calls `work` with the number of each batch, on as many cores as the CPU quota allows."""
        done, total = 0, sum(map(len, batches))
        with ExitStack() as stack:
            results: Iterable[T] = map(work, range(len(batches)))
            if (processes := _processes(total)) > 1:
                from multiprocessing import get_context

                pool = stack.enter_context(get_context("fork").Pool(processes, _inherit, (work,)))
                results = pool.imap(_work_on, range(len(batches)))
            for result, batch in zip(results, batches, strict=True):
                done += len(batch)
                self._progress(step, done, total)
                yield result


def shortlist(pairs: tuple[Pair, ...], size: int) -> list[Pair]:
    """The pairs to show, best first. One large group must not crowd out everybody else."""
    groups: dict[_Author, list[_Author]] = {}
    repetitive = [not 0 < _link(groups, pair) <= _SAMPLE for pair in pairs]
    chosen = sorted(range(len(pairs)), key=repetitive.__getitem__)[:size]
    return [pairs[rank] for rank in sorted(chosen)]


def _batches(count: int) -> list[range]:
    return [range(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH)]


def _processes(programs: int) -> int:
    if programs < 2 * _PROGRAMS_PER_PROCESS:
        return 1
    from judged.sandbox import default_jobs

    return min(default_jobs(), programs // _PROGRAMS_PER_PROCESS)


_work: Callable[[int], Any]  # in a forked process, which inherits it and so needs no copy of the programs


def _inherit(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on


def _work_on(number: int) -> Any:
    return _work(number)


def _by_syntax(one: HandIn) -> dict[Syntax, dict[str, bytes]]:
    """A hand-in's programs: its files in each language."""
    files = dict(sorted(one.files.items()))
    grouped: dict[Syntax, dict[str, bytes]] = defaultdict(dict)
    for name, content in files.items():
        if syntax := syntax_of(name):
            grouped[syntax][name] = content
    declared = _declared_syntax(one.language) if one.language else None
    if files and (not grouped or (declared and declared not in grouped)):
        return {declared or OTHER: files}
    return grouped


@cache
def _declared_syntax(language: str) -> Syntax | None:
    from judged.languages import languages

    profile = languages().get(language)
    return syntax_of("source" + profile.extensions[0]) if profile and profile.extensions else None


def _pair(a: HandIn, b: HandIn, score: float) -> Pair:
    first = a.author if a.earlier else None
    if not a.earlier and a.submitted and b.submitted and a.submitted != b.submitted:
        if b.submitted < a.submitted:
            a, b = b, a
        first = a.author
    return Pair(
        a.name, b.name, score, a.problem, a.author, b.author, a.submitted, b.submitted, first, a.earlier
    )


def _rank(pair: Pair) -> tuple[object, ...]:
    """Sorts the best pair first, and then the earliest: sending code again does not change who was first."""
    times = [time.timestamp() for time in (pair.a_submitted, pair.b_submitted) if time]
    return -pair.score, times, pair.a, pair.b


def _clusters(pairs: tuple[Pair, ...]) -> Iterator[Cluster]:
    groups: dict[_Author, list[_Author]] = {}
    earliest: dict[_Author, float] = {}
    for pair in pairs:
        _link(groups, pair)
        for author, time in zip(_authors(pair), (pair.a_submitted, pair.b_submitted), strict=True):
            earliest[author] = min(earliest.get(author, inf), time.timestamp() if time else inf)

    listed = set()
    for pair in pairs:
        group = groups[_authors(pair)[0]]
        if len(group) > 2 and group[0] not in listed:
            listed.add(group[0])
            ordered = sorted(group, key=lambda author: (earliest[author], author))
            yield Cluster(pair.problem, tuple(name for _, name in ordered), pair.score)


def _authors(pair: Pair) -> tuple[_Author, _Author]:
    return (pair.problem, pair.a_author), (pair.problem, pair.b_author)


def _link(groups: dict[_Author, list[_Author]], pair: Pair) -> int:
    """Merges the two authors' groups. Returns the new size, or 0 if they were one already."""
    small, large = sorted((groups.setdefault(author, [author]) for author in _authors(pair)), key=len)
    if small is large:
        return 0
    large += small
    groups.update(dict.fromkeys(small, large))
    return len(large)
