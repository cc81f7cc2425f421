"""What is happening to submissions right now. Followers pull from here, so none can hold a worker up."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec

from judged.judging.results import Case
from judged.store.submissions import Submission

_MOST_BYTES = 8 << 20  # of one job's cases; any later ones show with the verdict


@dataclass
class JobProgress:
    """The cases of one attempt so far. It is there once the source has compiled, and outlasts giving way."""

    cases_total: int
    cases: list[Case] = field(default_factory=list)
    size: int = 0

    def add(self, first: int, cases: Sequence[Case]) -> None:
        """Takes the cases from number `first` on. A job that goes on later reports the earlier ones again."""
        if first <= len(self.cases) and self.size < _MOST_BYTES:
            new = cases[len(self.cases) - first :]
            self.cases += new
            self.size += len(msgspec.msgpack.encode(new))


class Live:
    def __init__(self) -> None:
        self.progress: dict[int, JobProgress] = {}  # by submission
        self._followers: dict[int, set[asyncio.Event]] = {}

    def progress_of(self, submission: Submission) -> JobProgress | None:
        return self.progress.get(submission.id)

    def touch(self, id: int) -> None:
        for news in self._followers.get(id, ()):
            news.set()

    def touch_all(self) -> None:
        for id in self._followers:
            self.touch(id)

    @contextmanager
    def following(self, id: int) -> Iterator[asyncio.Event]:
        news = asyncio.Event()
        self._followers.setdefault(id, set()).add(news)
        try:
            yield news
        finally:
            self._followers[id].remove(news)
            if not self._followers[id]:
                del self._followers[id]
