"""Rejudges."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from judged.judging.results import Verdict

RejudgeState = Literal["open", "applied", "cancelled", "rolled back"]
RejudgeAction = Literal["apply", "cancel", "rollback"]


class Selection(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Which submissions to rejudge. One must match a value of every field that has any."""

    problems: tuple[str, ...] = ()
    contests: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    verdicts: tuple[str, ...] = ()
    ids: tuple[Annotated[int, Meta(ge=1, lt=10**18)], ...] = ()
    workers: tuple[str, ...] = ()  # machines that had a part in the current result
    fresh: bool = False  # selects nothing: every test is run again, and no result is reused


class Rejudge(Struct, frozen=True):
    id: int
    state: RejudgeState
    actor: str
    created_ms: int
    selection: Selection
    total: int
    pending: int
    errors: int  # results that are IE, and that the jury has neither overridden nor ignored
    changed: int
    kept: int  # verdicts set by hand
    tests_run: int = 0
    tests_reused: int = 0


class RejudgeList(Struct, frozen=True):
    rejudges: list[Rejudge]


class OpenRejudge(Struct, frozen=True):
    """As much of an open rejudge as can be told without comparing its results."""

    id: int
    total: int
    pending: int


class VerdictChange(Struct, frozen=True):
    submission_id: int
    user: str
    problem_id: str
    contest_id: str | None
    old_verdict: Verdict | None
    new_verdict: Verdict
    old_score: str | None
    new_score: str | None
    new_group_scores: str | None  # JSON: the exact score by group


class RankMove(Struct, frozen=True):
    contest_id: str
    team_id: str
    name: str
    old_rank: int
    new_rank: int


class RejudgePreview(Struct, frozen=True):
    rejudge: Rejudge
    changes: list[VerdictChange]
    moves: list[RankMove]  # while it is open
