"""Groups of authors that pairs link together."""

from collections.abc import Iterator
from math import inf

from judged.similarity.model import Cluster, Pair

Member = tuple[str, str]  # problem, author

_SAMPLE = 4  # authors who stand for a large group in a shortlist


def clusters(pairs: tuple[Pair, ...]) -> Iterator[Cluster]:
    groups: dict[Member, list[Member]] = {}
    earliest: dict[Member, float] = {}
    for pair in pairs:
        _link(groups, pair)
        for member, time in zip(_members(pair), (pair.a_submitted, pair.b_submitted), strict=True):
            earliest[member] = min(earliest.get(member, inf), time.timestamp() if time else inf)

    listed = set()
    for pair in pairs:
        group = groups[_members(pair)[0]]
        if len(group) > 2 and group[0] not in listed:
            listed.add(group[0])
            ordered = sorted(group, key=lambda member: (earliest[member], member))
            yield Cluster(pair.problem, tuple(author for _, author in ordered), pair.score)


def shortlist(pairs: tuple[Pair, ...], size: int) -> list[Pair]:
    """The pairs to show, best first. One large group must not crowd out everybody else."""
    groups: dict[Member, list[Member]] = {}
    repetitive = [not 0 < _link(groups, pair) <= _SAMPLE for pair in pairs]
    chosen = sorted(range(len(pairs)), key=repetitive.__getitem__)[:size]
    return [pairs[rank] for rank in sorted(chosen)]


def _members(pair: Pair) -> tuple[Member, Member]:
    return (pair.problem, pair.a_author), (pair.problem, pair.b_author)


def _link(groups: dict[Member, list[Member]], pair: Pair) -> int:
    """Merges the two authors' groups. Returns the new size, or 0 if they were one already."""
    small, large = sorted((groups.setdefault(member, [member]) for member in _members(pair)), key=len)
    if small is large:
        return 0
    large += small
    groups.update(dict.fromkeys(small, large))
    return len(large)
