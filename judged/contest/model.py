"""What a contest is made of. Moments are milliseconds since the epoch; contest times count from the start."""

from itertools import chain
from typing import Literal

from msgspec import Struct

from judged.words import Feedback

Scoring = Literal["icpc", "best-submission", "best-subtasks"]
Phase = Literal["upcoming", "running", "ended"]
RosterRole = Literal["contestant", "observer", "runner", "jury", "admin"]

MINUTE = 60_000
CLASS_LIST = "course:"  # starts the id under which a course's students and staff are kept


class ContestProblem(Struct, frozen=True, kw_only=True):
    id: str  # its slug in the daemon
    label: str
    package: str = ""  # its own name, where another contest has a different problem under that slug
    name: str = ""
    rgb: str | None = None
    color: str | None = None
    weight: str = "1"  # exact, like `max_score`: as `fractions.Fraction` reads it
    max_score: str | None = "100"  # before the weight; None: unbounded

    @property
    def names(self) -> tuple[str, str]:
        return self.id, self.package or self.id


class TeamGroup(Struct, frozen=True):
    """A site, a division or a class: teams that can be ranked among themselves."""

    id: str
    name: str
    type: str = ""
    icpc_id: str = ""
    hidden: bool = False  # its teams are imported as hidden


class Organization(Struct, frozen=True):
    id: str
    name: str
    formal_name: str = ""
    country: str = ""
    icpc_id: str = ""


class LateStep(Struct, frozen=True):
    until_ms: int  # after a team's own deadline
    credit: str  # the share of its score that a submission gets; exact


class Contest(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    formal_name: str = ""
    start_ms: int | None = None  # None: not yet scheduled
    duration_ms: int
    freeze_ms: int = 0  # how long before the end the public standings stop
    stated_freeze_ms: int = 0  # as it was set; moving the end of a contest under way may change `freeze_ms`
    scoring: Scoring = "icpc"
    penalty_ms: int = 20 * MINUTE
    compile_penalty: bool = False
    problems: tuple[ContestProblem, ...] = ()
    # Withdrawn, or still being tried out. They count for nothing, and only the jury knows of them.
    set_aside: tuple[ContestProblem, ...] = ()
    languages: tuple[str, ...] = ()  # none: all
    language_multipliers: dict[str, float] = {}
    image: str = ""  # of its toolchains, as NAME@sha256:DIGEST once the daemon has pinned it
    feedback: Feedback = "verdict"
    open_registration: bool = False
    public_scoreboard: bool = False  # may it be read without logging in?
    networks: tuple[str, ...] = ()  # from which alone it is reached while it runs; none: from anywhere
    exclusive: bool = False  # while it runs, its teams see nothing else, and each member has one device
    course: str = ""  # the id of the one whose assignment it is
    private_results: bool = False  # a team sees only its own row
    late: tuple[LateStep, ...] = ()  # in order
    allowed_ms: int = 0  # each team's own time, from when it opens the contest; 0: all have the whole of it
    groups: tuple[TeamGroup, ...] = ()
    medals: tuple[int, int, int] = (4, 4, 4)  # gold, silver and bronze
    medal_groups: tuple[str, ...] = ()  # the groups whose teams can win one, by id or name; none: all
    honors: bool = True  # whether the teams between the medals and the median are given honours
    rank_all: bool = False  # in the results; otherwise those teams share a rank by the number solved
    thawed_ms: int | None = None
    released: bool = False
    draft: bool = False  # still being uploaded and tried out; only the jury knows of it
    deleting: bool = False  # a draft that has lost some of its submissions
    version: int = 1  # of the standings: a rejudge or a change of the problems adds one

    def opened_at(self, team: "Team | None") -> int | None:
        """The contest time at which the team began its own time. One before the start is forgotten."""
        if not (self.allowed_ms and team and self.start_ms) or team.opened_ms < self.start_ms:
            return None
        return team.opened_ms - self.start_ms

    def due_at(self, team: "Team | None") -> int:
        """The team's own deadline, in contest time. Only extra time takes it past the contest's."""
        opened = self.opened_at(team)
        due = self.duration_ms if opened is None else min(opened + self.allowed_ms, self.duration_ms)
        return due + (team.extra_ms if team else 0)

    @property
    def late_ms(self) -> int:
        """For how long after a deadline work is still taken."""
        return self.late[-1].until_ms if self.late else 0

    def late_step(self, late_ms: int) -> LateStep | None:
        """The step that holds this long after a deadline. None: it is on time, or too late."""
        return next((step for step in self.late if 0 <= late_ms < step.until_ms), None)

    def deadline_ms(self, team: "Team | None" = None) -> int | None:
        return None if self.start_ms is None else self.start_ms + self.due_at(team)

    def phase(self, now_ms: int, team: "Team | None" = None) -> Phase:
        """Whether it is upcoming, running or ended for a team. It runs for as long as it takes late work."""
        if self.start_ms is None or now_ms < self.start_ms:
            return "upcoming"
        return "running" if now_ms < self.start_ms + self.due_at(team) + self.late_ms else "ended"

    @property
    def hidden_from_ms(self) -> int | None:
        """The contest time from which the public is not told the results."""
        return self.duration_ms - self.freeze_ms if self.freeze_ms and self.thawed_ms is None else None

    def frozen(self, now_ms: int) -> bool:
        if self.start_ms is None or self.hidden_from_ms is None:
            return False
        return now_ms >= self.start_ms + self.hidden_from_ms

    @property
    def held(self) -> tuple[ContestProblem, ...]:
        return self.problems + self.set_aside

    def lists(self, slug: str) -> bool:
        return any(problem.id == slug for problem in self.problems)

    def problem(self, name: str) -> ContestProblem | None:
        """A listed problem: by name or, failing that, by its label or name in any letter case."""
        folded = name.casefold()
        found = chain(
            (problem for problem in self.problems if name in problem.names),
            (problem for problem in self.problems if folded == problem.label.casefold()),
            (problem for problem in self.problems if folded in map(str.casefold, problem.names)),
        )
        return next(found, None)

    def group(self, name: str) -> TeamGroup | None:
        """The group with this id or, failing that, this name in any letter case."""
        by_name = (group for group in self.groups if name.casefold() == group.name.casefold())
        return next(chain((group for group in self.groups if group.id == name), by_name), None)

    def aside(self, name: str) -> ContestProblem | None:
        """A problem that is set aside, by name only, since its label may have gone to another."""
        return next((problem for problem in self.set_aside if name in problem.names), None)


class Team(Struct, frozen=True, gc=False):
    id: str
    name: str
    organization: str = ""
    hidden: bool = False  # on the jury's board only
    unofficial: bool = False  # on the board, with no rank
    disqualified: bool = False  # as hidden, and may not submit
    extra_ms: int = 0
    # Where its id or its name was made from a login: that login, and the number that rivals see instead.
    login: str = ""
    number: int = 0
    organization_id: str = ""
    groups: tuple[str, ...] = ()  # ids
    icpc_id: str = ""
    label: str = ""
    seat: str = ""
    position: tuple[float, float, float] | None = None  # on the floor: x and y in metres, and the rotation
    opened_ms: int = 0  # when it began its own time, where the contest allows each a fixed time
    final_mark: str | None = None  # exact; set by staff, in place of what its submissions add up to
    comment: str = ""  # on that mark, for the team

    @property
    def status(self) -> Literal["official", "unofficial", "hidden", "disqualified"]:
        if self.disqualified:
            return "disqualified"
        return "hidden" if self.hidden else "unofficial" if self.unofficial else "official"


class Member(Struct, frozen=True):
    username: str
    name: str
    team_id: str
    student_number: str = ""
    email: str = ""
    section: str = ""


class Attempt(Struct, frozen=True, gc=False):
    """A team's submission and its current result."""

    id: int  # orders the runs of one millisecond
    time_ms: int  # contest time
    verdict: str | None  # None: not yet judged
    score: str | None = None  # exact, before the weight
    subtasks: dict[str, str] | None = None
    credit: str = "1"  # the share of the score that counts; `rules.counted` sets it, and the next
    late_ms: int = 0


class Clarification(Struct, frozen=True, kw_only=True):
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


class CountedSubmission(Struct, frozen=True, gc=False):
    """An attempt, with who made it, on what and in which language."""

    run: Attempt
    team_id: str
    problem_id: str
    language: str
    judged_ms: int | None


class LeaderboardCell(Struct, frozen=True, gc=False):
    """One team on one problem."""

    judged: int
    pending: int
    solved: bool
    first: bool  # to solve it
    score: float
    minute: int | None  # in which that score was reached


class LeaderboardRow(Struct, frozen=True, kw_only=True):
    rank: int | None  # official teams only
    team_id: str
    name: str
    organization: str
    status: str
    solved: int
    penalty: int  # minutes
    score: float
    results: list[LeaderboardCell]  # in the order of `Leaderboard.problems`


class Leaderboard(Struct, frozen=True, kw_only=True):
    """A page of a board, with all that it takes to draw it."""

    contest_id: str
    name: str
    scoring: Scoring
    phase: Phase
    frozen: bool  # whether this view holds results back
    jury: bool
    private: bool = False  # it has the viewer's own row at most, and no rank
    version: int
    teams: int
    problems: tuple[ContestProblem, ...]  # the public is shown none before the start
    rows: list[LeaderboardRow]
    groups: tuple[TeamGroup, ...] = ()  # by which it can be filtered
    group: str | None = None  # the id of the one whose teams alone are listed and ranked
    my_rank: int | None
    my_row: LeaderboardRow | None
    next_cursor: str | None


class RosterTeam(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A team as a file lists it. None stands for what the file does not say, which an import leaves alone."""

    id: str
    name: str | None = None
    organization: str | None = None
    organization_id: str | None = None
    groups: tuple[str, ...] | None = None
    icpc_id: str | None = None
    label: str | None = None
    seat: str | None = None
    position: tuple[float, float, float] | None = None
    hidden: bool | None = None
    unofficial: bool | None = None
    line: int = 0


class RosterAccount(Struct, frozen=True, kw_only=True, omit_defaults=True):
    username: str
    name: str | None = None
    password: str | None = None
    role: RosterRole = "contestant"
    team_id: str | None = None
    student_number: str | None = None
    email: str | None = None
    section: str | None = None
    line: int = 0


class Roster(Struct, frozen=True):
    """Who takes part, as read from a registration file or a class list."""

    teams: list[RosterTeam]
    logins: list[RosterAccount]
    skipped: list[str] = []  # accounts of a type that has no role here, such as staff
    groups: list[TeamGroup] = []
    organizations: list[Organization] = []
    unused: list[str] = []  # the keys or headings that were not read
