"""What is happening to submissions right now. Followers pull from here, so none can hold a worker up."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from judged.judging.results import Case
from judged.store.submissions import Submission


@dataclass
class Progress:
    """Of one attempt, once it has compiled."""

    cases_total: int
    cases: list[Case] = field(default_factory=list)


class Live:
    def __init__(self) -> None:
        self.progress: dict[tuple[int, int], Progress] = {}  # by submission and token
        self._followers: dict[int, set[asyncio.Event]] = {}

    def progress_of(self, submission: Submission) -> Progress | None:
        return self.progress.get((submission.id, submission.token))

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
