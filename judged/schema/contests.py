"""Contests, their problems and their clarifications."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from judged.contest.model import Clarification, Contest, ContestProblem, Phase, Team

_Id = Annotated[int, Meta(ge=0, lt=1 << 62)]
LONGEST_CLARIFICATION = 4000


class ContestView(Contest, frozen=True, kw_only=True):
    """A contest as one viewer may see it. `problems` is empty for those who may not see them yet."""

    now_ms: int
    state: Phase  # for the viewer, whose team may have extra time
    end_ms: int | None  # likewise
    is_frozen: bool
    my_team: Team | None
    awaits_start: bool = False  # the viewer has a fixed time here, and has not begun it
    credit: str | None = None  # after `end_ms`: the share of its score that a submission gets now; exact
    credit_until_ms: int | None = None  # when that falls, or work is no longer taken


class ContestList(Struct, frozen=True):
    contests: list[ContestView]


class NewContest(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    settings: dict[str, Any]  # as in contest.yaml
    problems: tuple[ContestProblem, ...]


class DeletedContest(Struct, frozen=True):
    id: str
    submissions: int
    open_for_practice: list[str]  # its problems that were released, or lie in the problems folder


class ThawQuery(Struct, frozen=True):
    undo: bool = False
    early: bool = False  # while some team still has time left


class AcceptedToolchains(Struct, frozen=True):
    changed: list[str]  # language ids


class ProblemChange(Struct, frozen=True):
    """What became of a problem that was added to a contest or withdrawn."""

    id: str
    label: str
    submissions: int  # of teams, which have begun or ceased to count
    open_for_practice: bool = False  # now that no contest holds it


class LineupChange(Struct, frozen=True):
    added: ProblemChange | None = None
    withdrawn: ProblemChange | None = None


class BoardQuery(Struct, frozen=True):
    jury: bool = False
    cursor: str | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    group: str | None = None  # its id or name


class StreamQuery(Struct, frozen=True):
    jury: bool = False
    after: _Id = 0  # a clarification's id


class StandingsEvent(Struct, frozen=True):
    """The `standings` event of a contest's stream."""

    version: int


class NewClarification(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A team's question, or the jury's answer or announcement."""

    text: str
    problem_id: str | None = None  # or its label
    key: Annotated[str, Meta(max_length=200)] = ""  # sent again with the same key, it is stored once
    reply_to: _Id | None = None  # the rest is for the jury
    everyone: bool = False  # for an answer, which otherwise goes to the team that asked
    team: str | None = None  # for an announcement to one team


class ClarificationList(Struct, frozen=True):
    messages: list[Clarification]


class NewPrintout(Struct, frozen=True, forbid_unknown_fields=True):
    text: str
    name: Annotated[str, Meta(max_length=255)] = ""  # of the file, for each page's heading


class Printed(Struct, frozen=True):
    pages: int


class LogEntry(Struct, frozen=True):
    """One action of an admin or the jury."""

    created_ms: int
    actor: str
    action: str
    detail: str
    contest: str | None = None


class ContestLog(Struct, frozen=True):
    log: list[LogEntry]
