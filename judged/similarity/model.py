"""What goes into a comparison and what comes out."""

from datetime import datetime, timedelta

from msgspec import Struct

DEFAULT_MIN_SCORE = 0.4
DEFAULT_TOP = 50  # pairs that are shown


class HandIn(Struct, frozen=True, omit_defaults=True):
    """One submission. An author may have several for a problem; they are never paired with each other."""

    problem: str
    author: str
    name: str  # unique in a comparison: a path, or a submission's id
    files: dict[str, bytes]
    submitted: datetime | None = None
    language: str | None = None  # a profile id, for files whose names do not tell
    problem_id: str | None = None  # where `problem` is a label, which another contest may not share
    earlier: bool = False  # earlier work is compared with the rest, but not with itself


class Pair(Struct, frozen=True, omit_defaults=True):
    """The closest two hand-ins of two authors. Where times are known, `a` is not the later one."""

    a: str
    b: str
    score: float
    problem: str
    a_author: str
    b_author: str
    a_submitted: datetime | None = None
    b_submitted: datetime | None = None
    first: str | None = None  # the author who submitted first, if times are known and differ
    earlier: bool = False  # `a` is earlier work

    @property
    def lead(self) -> timedelta | None:
        """How much earlier `a` came, in whole seconds."""
        if not (self.a_submitted and self.b_submitted):
            return None
        return timedelta(seconds=round((self.b_submitted - self.a_submitted).total_seconds()))


class Cluster(Struct, frozen=True):
    """Three or more authors linked by pairs. The earliest comes first, where times are known."""

    problem: str
    authors: tuple[str, ...]
    score: float  # of its best pair


class Skipped(Struct, frozen=True):
    """A file or folder that was not compared."""

    path: str
    reason: str


class Similarities(Struct, frozen=True):
    """The result of a comparison."""

    pairs: tuple[Pair, ...]  # best first
    clusters: tuple[Cluster, ...]
    compared: int
    min_score: float
    skipped: tuple[Skipped, ...] = ()


class SimilarityReport(Struct, frozen=True):
    """A comparison as the jury reads it in the browser."""

    shown: list[Pair]  # in the order of the page's sections
    pairs: int
    compared: int
    page: bytes


def progress_text(step: str, done: int, total: int) -> str:
    return f"{step}: {done:,} of {total:,}" if total else step
