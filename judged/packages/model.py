"""The one model that every package format is loaded into."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from judged.source import Source

Score = str  # an exact number, spelled as `fractions.Fraction` reads it: "30", "12.5", "100/9"


class Value(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class File(Value, frozen=True, kw_only=True):
    """A regular file on the host. Within one problem, test files with equal content are equal values."""

    path: str
    size: int


class Test(Value, frozen=True, kw_only=True, tag="test"):
    __test__ = False

    name: str  # such as "secret/02"
    input: File  # with Unix line ends and no byte order mark, like `answer`
    answer: File | None = None
    sample: bool = False
    args: tuple[str, ...] = ()  # the submission's
    checker_args: tuple[str, ...] = ()
    files: dict[str, File] = {}  # copied into the submission's working directory
    accept_score: Score | None = "0"  # None: unbounded
    reject_score: Score = "0"
    # May the checker score the test? "bounded" allows a score up to, or a multiplier of, `accept_score`.
    checker_score: Literal["never", "required", "bounded"] = "never"


class Group(Value, frozen=True, kw_only=True, tag="group"):
    name: str  # such as "secret/group1"; the root's is ""
    children: tuple["Group | Test", ...]
    stop_at_failure: bool = True
    verdict_rule: Literal["first_error", "worst_error", "always_accept"] = "first_error"
    accept_if_any: bool = False
    score_rule: Literal["sum", "avg", "min", "max", "all_or_nothing"] = "sum"  # the last gives `max_score`
    min_score: Score | None = None
    max_score: Score | None = None
    counts: bool = True  # False: it is judged, but its parent's verdict and score leave it out
    requires: tuple[str, ...] = ()  # earlier groups; if one failed, this one is skipped and scores 0
    grader: Source | None = None  # replaces the rules above
    grader_args: tuple[str, ...] = ()

    def tests(self) -> Iterator[Test]:
        for child in self.children:
            if isinstance(child, Test):
                yield child
            else:
                yield from child.tests()


class Limits(Value, frozen=True, kw_only=True):
    time_ms: int | None = None  # None: to be inferred from the jury's solutions
    memory_mib: int = 2048
    output_mib: int = 8
    source_kib: int = 128
    compile_seconds: int = 60
    compile_memory_mib: int = 2048
    checker_seconds: int = 60
    checker_memory_mib: int = 2048
    checker_output_mib: int = 8
    passes: int = 1  # more than one makes the problem multi-pass


class Statement(Value, frozen=True, kw_only=True):
    format: Literal["md", "tex", "pdf", "html", "txt"]
    main: str  # a key of `files`
    files: dict[str, File]  # the statement and its images


class Sample(Value, frozen=True, kw_only=True):
    """What contestants are shown, which can differ from what is judged."""

    name: str
    input: File | None = None
    answer: File | None = None
    interaction: File | None = None


class Problem(Value, frozen=True, kw_only=True):
    """All that judging and contestants need. What only `judge check` needs is in `Package`."""

    slug: str
    title: str
    format: Literal["legacy", "2025-09", "polygon", "plain"]
    root: Group
    limits: Limits
    scored: bool = False
    minimise: bool = False  # a lower score is better
    protocol: Literal["icpc", "testlib"] = "icpc"  # how checkers and the interactor are called
    checkers: tuple[Source, ...] = ()  # all must accept; none, and no interactor, means the token checker
    interactor: Source | None = None
    output_only: bool = False
    input_name: str | None = None  # a file to read in place of stdin
    output_name: str | None = None
    includes: dict[str, dict[str, bytes]] = {}  # by language id or "default": files laid over a submission
    languages: tuple[str, ...] | None = None  # None: all
    language_multipliers: bool = False  # whether slower languages get their profile's extra time and memory
    feedback: Literal["verdict", "progress", "full"] | None = None
    statement: Statement | None = None
    samples: tuple[Sample, ...] = ()
    attachments: dict[str, File] = {}
