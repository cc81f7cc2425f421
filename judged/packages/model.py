"""The one model that every package format is loaded into."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from judged.source import Source
from judged.words import Feedback as Feedback

Score = str  # an exact number, spelled as `fractions.Fraction` reads it: "30", "12.5", "100/9"
StatementFormat = Literal["md", "tex", "pdf", "html", "txt"]  # where there are several, the first is used


class Value(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The base of this model. Defaults are not encoded, so a new field keeps stored problems' digests."""


class File(Value, frozen=True, kw_only=True):
    """A regular file on the host. Within one problem, test files with equal content are equal values."""

    path: str
    size: int


class Test(Value, frozen=True, kw_only=True, tag="test"):
    """One input, with how it is checked and what it is worth."""

    __test__ = False

    name: str  # such as "secret/02"
    input: File  # with Unix line ends and no byte order mark, like `answer`
    answer: File | None = None
    sample: bool = False
    args: tuple[str, ...] = ()  # the submission's
    checker_args: tuple[str, ...] = ()
    checker: str = ""  # the name of the one checker that rules on it; "": all of them
    files: dict[str, File] = {}  # copied into the submission's working directory
    accept_score: Score | None = "0"  # None: unbounded
    reject_score: Score = "0"
    # May the checker score the test? "bounded" allows a score up to, or a multiplier of, `accept_score`.
    # "optional" lets any score replace `accept_score`; "ignored" lets the checker give one to no effect.
    # "percent" is a share of `accept_score`. Under "any", the test has just the checker's score, if any.
    checker_score: Literal["never", "required", "bounded", "optional", "ignored", "percent", "any"] = "never"
    description: str = ""  # what it tests; this and the hint are for whoever fails it
    hint: str = ""

    def is_checked_by(self, checker: Source) -> bool:
        name = checker.name.rpartition("/")[2]
        return self.checker in ("", name, name.rpartition(".")[0])


class Group(Value, frozen=True, kw_only=True, tag="group"):
    """Tests and further groups, with the rules that fold their results into one."""

    name: str  # such as "secret/group1"; the root's is ""
    children: tuple["Group | Test", ...]
    stop_at_failure: bool = True
    verdict_rule: Literal["first_error", "worst_error", "always_accept"] = "first_error"
    accept_if_any: bool = False
    score_rule: Literal["sum", "avg", "min", "max", "all_or_nothing"] = "sum"  # the last gives `max_score`
    accept_score: Score | None = None  # given once if all pass, unless the checker has scored its tests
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

    def groups(self) -> Iterator["Group"]:
        """This one, then those below it."""
        yield self
        for child in self.children:
            if isinstance(child, Group):
                yield from child.groups()


class ProblemLimits(Value, frozen=True, kw_only=True):
    """What a submission, its compiler and the jury's programs may use."""

    time_ms: int | None = None  # None: to be inferred from the jury's solutions
    memory_mib: int = 2048
    output_mib: int = 8
    joint_output: bool = False  # stdout, stderr and written files count together
    file_writing: bool = True
    source_kib: int = 128
    compile_seconds: int = 60
    compile_memory_mib: int = 2048
    checker_seconds: int = 60
    checker_memory_mib: int = 2048
    checker_output_mib: int = 8
    passes: int = 1  # more than one makes the problem multi-pass


class Statement(Value, frozen=True, kw_only=True):
    """The problem's text."""

    format: StatementFormat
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
    limits: ProblemLimits
    scored: bool = False
    minimise: bool = False  # a lower score is better
    keeps_score: bool = False  # a rejected submission keeps its score, even in the legacy format
    protocol: Literal["icpc", "testlib"] = "icpc"  # how checkers and the interactor are called
    checkers: tuple[Source, ...] = ()  # all must accept; none, and no interactor, means the token checker
    interactor: Source | None = None
    output_only: bool = False
    function: bool = False  # an input is a call of the submission's function, and an output what that returns
    input_name: str | None = None  # a file to read in place of stdin
    output_name: str | None = None
    includes: dict[str, dict[str, bytes]] = {}  # by language id or "default": files laid over a submission
    languages: tuple[str, ...] | None = None  # None: all
    language_multipliers: bool = False  # whether slower languages get their profile's extra time and memory
    feedback: Feedback | None = None
    statement: Statement | None = None
    samples: tuple[Sample, ...] = ()
    attachments: dict[str, File] = {}
    embargo_until: int | None = None  # in seconds since 1970: before then it may not be made public


class Finding(Value, frozen=True, kw_only=True):
    """A deviation from the format that did not stop the package from loading."""

    level: Literal["error", "warning"]
    code: str  # stable, such as "unknown-key"
    path: str  # relative to the package; "" for the package as a whole
    message: str


class Expectation(Value, frozen=True, kw_only=True):
    """One rule that a jury solution must meet. Verdicts are the judge's own, so a format's RTE is RE and MLE.

    An empty field asks nothing. Only `permitted`, `required` and `message` need every test to be run.
    """

    origin: str  # for messages, such as "accepted/" or "submissions.yaml: accepted/*.py"
    tests: tuple[str, ...] | None = None  # the names of the tests that it covers; None: all
    group: str = ""  # the group whose result `final` and `score` are about; the root's name is ""
    final: tuple[str, ...] = ()  # the group's verdict is one of these
    permitted: tuple[str, ...] = ()  # every covered test's verdict is one of these
    required: tuple[str, ...] = ()  # some covered test's verdict is one of these
    message: str = ""  # part of the checker's message on some covered test
    score: tuple[Score, Score] | None = None  # inclusive
    best_score: bool | None = None  # whether the score is the best that the root group's range allows
    bounds: Literal["lower", "upper"] | None = None  # how its slowest covered test bounds the time limit


class Solution(Value, frozen=True, kw_only=True):
    """One of the jury's solutions."""

    name: str  # such as "accepted/a.cpp"
    path: str  # relative to the package
    source: Source
    expectations: tuple[Expectation, ...] = ()
    accepted: bool = False  # the jury holds it to be fully correct


class TimeRule(Value, frozen=True, kw_only=True):
    """How the time limit follows from the jury's solutions.

    It is the least positive multiple of `resolution_ms` that is at least `lower_multiplier` times the slowest
    lower bound. Upper bounds should still be too slow at `upper_multiplier` times the limit.
    """

    lower_multiplier: float = 5.0
    upper_multiplier: float = 2.0
    resolution_ms: int = 1000
    strict: bool = False  # a limit, stated or inferred, that misses a margin is an error and not a warning


class InputValidator(Value, frozen=True, kw_only=True):
    """Reads an input on stdin. A "program" exits with 42 if it is valid, a "testlib" one with 0."""

    name: str
    path: str  # relative to the package
    kind: Literal["program", "ctd", "viva", "testlib"]
    source: Source
    args: dict[str, tuple[str, ...]] = {}  # by the name of a test or self-test; absent: none


class SelfTest(Value, frozen=True, kw_only=True):
    """A case for the validators alone. Its test is not in the problem's tree."""

    kind: Literal["invalid_input", "invalid_output", "valid_output"]
    test: Test  # named like "invalid_input/1"
    output: File | None = None  # what the checker is given; None for invalid_input


class TestOrigin(Value, frozen=True, kw_only=True):
    """Where a test's files are, relative to the package. `File.path` may be a copy, or an equal file."""

    input: str
    answer: str  # where it is, or where it would go


class Package(Value, frozen=True, kw_only=True):
    """A problem with all that its setters keep beside it."""

    path: str  # the folder or zip, as the user named it
    folder: str  # absolute; what relative paths start from. For a zip, it is below the work folder
    problem: Problem
    zipped: bool = False
    solutions: tuple[Solution, ...] = ()
    time_rule: TimeRule = TimeRule()
    input_validators: tuple[InputValidator, ...] = ()
    self_tests: tuple[SelfTest, ...] = ()
    sample_outputs: dict[str, File] = {}  # by test name: outputs on show, which the checker must accept
    origins: dict[str, TestOrigin] = {}  # by the name of a test or self-test
    # Tests that need an answer and have none. They are in the tree, with `answer` None, only if
    # `load` was given `unanswered=True`.
    unanswered: tuple[str, ...] = ()
    generated: dict[str, str] = {}  # by path in the package: the host file of each that was generated for it
    repeats: dict[str, str] = {}  # those of them that stand for a link, and the path that it leads to
    findings: tuple[Finding, ...] = ()


def map_files(problem: Problem, function: Callable[[File], File]) -> Problem:
    """The problem with every file replaced. `function` is called once for each distinct file."""
    once = cache(function)

    def visit(value: Any) -> Any:
        if isinstance(value, File):
            return once(value)
        if isinstance(value, Value):
            return replace(value, **visit(asdict(value)))
        if isinstance(value, dict):
            return value | {key: visit(each) for key, each in value.items() if each and type(each) is not str}
        return tuple(map(visit, value)) if isinstance(value, tuple) else value

    mapped: Problem = visit(problem)
    return mapped
