"""What judging is asked for, and what it reports: events while it runs, then a judgement."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["AC", "WA", "TLE", "MLE", "OLE", "RE", "CE", "IE"]
MOST_OUTPUT_BYTES = 5 << 20


class JudgingOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How one source is to be judged."""

    all_tests: bool = False  # go on past failures; the verdict and the score stay the same
    samples_only: bool = False
    input: bytes | None = None  # run once on this, unchecked, in place of the tests
    input_shown_bytes: int = 64 << 10  # how much of that run's output to keep
    jury: bool = False  # one of the package's own solutions
    owner: str = ""  # who sent it; owners share no cached builds, whose speed would give one away to another
    time_multipliers: dict[str, float] = {}  # by language id; these replace the profiles'
    sanitize: bool = False  # build the source so that a crash names its line
    keep_outputs: bool = False  # fill in `Judgement.outputs`
    all_shown: bool = False  # the sender sees the output on every test, so that no run counts as secret
    budget_seconds: float | None = None  # once the runs have taken this long, the remaining tests are TLE


class TextPlace(Struct, frozen=True, kw_only=True):
    """One token of a text, with what stands around it."""

    line: int
    column: int  # in bytes; both count from 1
    before: str
    token: str  # "" at the end of the text. Of a very long one, the part where it differs
    after: str


class Difference(Struct, frozen=True, kw_only=True):
    """Where an output first differs from the answer. A custom checker may have had another reason."""

    expected: TextPlace
    output: TextPlace


class Remark(Struct, frozen=True):
    """One turn in the dialogue of an interactive test. A "gap" says what is left out."""

    by: Literal["program", "interactor", "gap"]
    text: str


class Detail(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Short excerpts of one run, for a person to read."""

    input: str
    expected: str
    output: str
    stderr: str
    difference: Difference | None = None  # of a wrong answer
    dialogue: tuple[Remark, ...] = ()  # of a failed interactive test, from a second run that was recorded
    call: bool = False  # the input is a call, the output what it returned, and stderr all that it printed


class RunResult(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a program did on a test's data, whatever that test is called or worth."""

    verdict: Verdict
    limit_ms: int = 0  # the time limit that it ran under
    cpu_ms: float = 0
    wall_ms: float = 0
    memory_kb: int = 0
    message: str = ""
    team_message: str = ""
    score: str | None = None  # as the checker wrote them
    multiplier: str | None = None
    checker_failed: bool = False
    detail: Detail | None = None
    output: bytes = b""  # as in `Judgement.outputs`


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The result of one test."""

    name: str
    verdict: Verdict
    runtime_ms: int
    memory_kb: int
    sample: bool = False
    exact_score: str | None = None
    message: str = ""  # for the jury: it may quote the test
    team_message: str = ""  # what the checker wrote for the contestant
    detail: Detail | None = None  # for samples, own input and failures
    description: str = ""  # the package's own words on the test, if it failed
    hint: str = ""
    checker_failed: bool = (
        False  # it was rejected because the checker failed on this output, but not on others
    )


class GroupResult(Struct, frozen=True, kw_only=True):
    """The result of one subtask."""

    name: str
    verdict: Verdict | None  # None: skipped
    score: float
    exact_score: str  # as `fractions.Fraction` reads it
    max_score: float | None


class Judgement(Struct, frozen=True, kw_only=True):
    """The result of a whole submission."""

    verdict: Verdict
    score: float | None = None
    exact_score: str | None = None
    max_score: float | None = None
    cases_passed: int = 0
    cases_total: int = 0
    failed_case: str | None = None
    runtime_ms: int = 0
    memory_kb: int = 0
    language: str = ""
    entry: str = ""  # the file or class that was started, if the source has several
    toolchain: str = ""  # a fingerprint of the toolchain and its flags
    image: str = ""  # the digest of the image that holds that toolchain, if it is not the host's
    sandbox: str = ""  # one line that says which level of sandbox ran it
    message: str = ""  # the compiler's for CE, else the failed case's, or the cause of an IE
    cases: tuple[Case, ...] = ()
    groups: tuple[GroupResult, ...] = ()  # the subtasks of a scored problem
    # By failed test, its whole output or dialogue, compressed with zlib. At most MOST_OUTPUT_BYTES in all.
    outputs: dict[str, bytes] = {}


class Compiled(Struct, frozen=True, tag="compiled"):
    """The source has been built, and its tests are about to run."""

    language: str
    cases_total: int
    time_limit_ms: int = 0  # as they hold for this language
    memory_limit_mib: int = 0
    entry: str = ""


class CaseDone(Struct, frozen=True, tag="case"):
    """One more test has its result."""

    case: Case


JudgingEvent = Compiled | CaseDone
