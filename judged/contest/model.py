"""What a contest is made of. Moments are milliseconds since the epoch; contest times count from the start."""

import re
from typing import Literal

from msgspec import Struct

Scoring = Literal["icpc", "best-submission", "best-subtasks"]
Feedback = Literal["verdict", "progress", "full"]
Phase = Literal["upcoming", "running", "ended"]

MINUTE = 60_000
IDENTIFIER = re.compile(r"(?![.-])[A-Za-z0-9_.-]{1,36}(?<!\.)")  # as CLICS has it; also a safe file name
IDENTIFIER_RULE = "use up to 36 letters, digits, '_', '-' and '.'"


class ContestProblem(Struct, frozen=True, kw_only=True):
    id: str  # its slug in the daemon
    label: str
    package: str = ""  # its own name, where another contest has a different problem under that slug
    name: str = ""
    rgb: str | None = None
    color: str | None = None
    weight: str = "1"  # exact, like `max_score`: as `fractions.Fraction` reads it
    max_score: str | None = "100"  # before the weight; None: unbounded


class Contest(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    start_ms: int | None = None  # None: not yet scheduled
    duration_ms: int
    freeze_ms: int = 0  # how long before the end the public standings stop
    scoring: Scoring = "icpc"
    penalty_ms: int = 20 * MINUTE
    compile_penalty: bool = False
    problems: tuple[ContestProblem, ...] = ()
    languages: tuple[str, ...] = ()  # none: all
    language_multipliers: dict[str, float] = {}
    feedback: Feedback = "verdict"
    open_registration: bool = False
    public_scoreboard: bool = False  # may it be read without logging in?
    thawed_ms: int | None = None
    released: bool = False
    draft: bool = False  # still being uploaded and tried out; only the jury knows of it
    version: int = 1  # of the standings: each rejudge that is applied or rolled back adds one

    def phase(self, now_ms: int, extra_ms: int = 0) -> Phase:
        if self.start_ms is None or now_ms < self.start_ms:
            return "upcoming"
        return "running" if now_ms < self.start_ms + self.duration_ms + extra_ms else "ended"

    @property
    def hidden_from_ms(self) -> int | None:
        """The contest time from which the public is not told the results."""
        return self.duration_ms - self.freeze_ms if self.freeze_ms and self.thawed_ms is None else None

    def frozen(self, now_ms: int) -> bool:
        if self.start_ms is None or self.hidden_from_ms is None:
            return False
        return now_ms >= self.start_ms + self.hidden_from_ms

    def problem(self, name: str) -> ContestProblem | None:
        """By name or, failing that, by label."""
        named = [problem for problem in self.problems if name and name in (problem.id, problem.package)]
        labelled = (problem for problem in self.problems if problem.label.casefold() == name.casefold())
        return named[0] if named else next(labelled, None)


class Team(Struct, frozen=True, gc=False):
    id: str
    name: str
    organization: str = ""
    hidden: bool = False  # on the jury's board only
    unofficial: bool = False  # on the board, with no rank
    disqualified: bool = False  # as hidden, and may not submit
    extra_ms: int = 0

    @property
    def status(self) -> Literal["official", "unofficial", "hidden", "disqualified"]:
        if self.disqualified:
            return "disqualified"
        return "hidden" if self.hidden else "unofficial" if self.unofficial else "official"


class Run(Struct, frozen=True, gc=False):
    """A team's submission and its current result."""

    id: int  # orders the runs of one millisecond
    time_ms: int  # contest time
    verdict: str | None  # None: not yet judged
    score: str | None = None  # exact, before the weight
    subtasks: dict[str, str] | None = None


class Message(Struct, frozen=True, kw_only=True):
    """A team's question, the jury's answer to one, or an announcement."""

    id: int
    kind: Literal["question", "answer", "announcement"]
    time_ms: int
    team_id: str | None = None  # who asked, or whom the jury tells; None: everyone
    problem_id: str | None = None
    reply_to: int | None = None
    text: str
    question: str | None = None  # the text that an answer replies to
    answered: bool = False  # of a question
