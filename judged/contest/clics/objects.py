"""A contest as the objects of CLICS 2026-01, as one client may see them, for the export and the API alike."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from judged.contest import rules
from judged.contest.awards import awards
from judged.contest.model import Clarification, ContestProblem, CountedSubmission, Organization, Team
from judged.contest.records import identifier
from judged.contest.rules import Exact
from judged.contest.standings import Board, Onlooker, Standings
from judged.contest.times import abstime, reltime
from judged.words import VERDICT_NAMES

ClicsObject = dict[str, object]

# Each endpoint and its properties, in an order in which no object refers to a later one.
PROPERTIES = {
    "contest": "id name formal_name start_time duration scoreboard_freeze_duration scoreboard_type"
    " main_scoreboard_group_id penalty_time",
    "judgement-types": "id name penalty solved",
    "languages": "id name entry_point_required extensions",
    "problems": "id label name ordinal rgb color time_limit memory_limit output_limit code_limit"
    " test_data_count max_score",
    "groups": "id icpc_id name type",
    "organizations": "id icpc_id name formal_name country",
    "teams": "id icpc_id name label organization_id group_ids location hidden",
    "submissions": "id language_id problem_id team_id time contest_time entry_point files",
    "judgements": "id submission_id judgement_type_id score start_time start_contest_time end_time"
    " end_contest_time",
    "clarifications": "id from_team_id to_team_ids reply_to_id problem_id text time contest_time",
    "awards": "id citation team_ids",
    "state": "started frozen ended thawed finalized end_of_updates",
}
# Our verdicts, and their ids in CLICS, where RE means "rejected" and the judge's own failure is no judgement.
_TYPES = {verdict: "RTE" if verdict == "RE" else verdict for verdict in VERDICT_NAMES if verdict != "IE"}


class FeedProblem(Struct, frozen=True):
    """The size and the limits of the version of a problem that is in use."""

    tests: int
    time_limit_ms: int
    memory_mib: int
    output_mib: int
    source_kib: int


class FeedLanguage(Struct, frozen=True):
    id: str
    name: str
    extensions: tuple[str, ...]


@dataclass
class ClicsView:
    """Makes the objects. Staff get everything; others the public board's teams and results, and their own."""

    standings: Standings
    onlooker: Onlooker
    begun: bool = True  # until then only staff know of the problems
    live: bool = False  # served by the API, and not saved in an export
    strict: bool = False  # without the properties that CLICS does not have
    private: bool = False  # the client knows of no team but its own

    def __post_init__(self) -> None:
        self.contest = contest = self.standings.contest
        self.board: Board = self.standings.jury if self.onlooker.staff else self.standings.public
        if self.private:
            self.board = self.board.only(self.onlooker.team_id)
        self._groups = {group.id for group in self.board.groups()}
        self.listed = {p.id: p for p in contest.problems if self.begun or self.onlooker.staff}
        # Where some team has no rank, each is also in a group that is named for its status.
        own = self.team(self.onlooker.team_id)
        self._statuses: dict[str, str] = {}
        if self.board.has_unranked or (own and own.status != "official"):
            shown = ("hidden", "disqualified") if self.onlooker.staff else (own.status,) if own else ()
            taken = {group.id for group in contest.groups}
            self._statuses = {
                s: f"status-{s}" if s in taken else s for s in ("official", "unofficial", *shown)
            }

    def team(self, id: str | None) -> Team | None:
        """The team with this real id, if the client knows of it."""
        row = (self.standings.jury if id == self.onlooker.team_id else self.board).rows.get(id or "")
        return row.team if row else None

    def teams(self) -> list[Team]:
        own = self.team(self.onlooker.team_id)
        return [row.team for row in self.board.rows.values()] + (
            [own] if own and own.id not in self.board.rows else []
        )

    def is_own(self, team_id: str | None) -> bool:
        """True if nothing about that team is kept from the client."""
        return self.onlooker.staff or (team_id is not None and team_id == self.onlooker.team_id)

    def withholds(self, team_id: str, time_ms: int) -> bool:
        """True if the freeze keeps from the client the result of what that team sent at that contest time."""
        hidden_from = self.contest.hidden_from_ms
        return hidden_from is not None and time_ms >= hidden_from and not self.is_own(team_id)

    def as_contest(self) -> ClicsObject:
        contest, icpc = self.contest, self.contest.scoring == "icpc"
        return _given(
            id=contest.id,
            name=contest.name,
            formal_name=contest.formal_name or contest.name,
            duration=reltime(contest.duration_ms),
            scoreboard_type="pass-fail" if icpc else "score",
            scoreboard_freeze_duration=reltime(contest.freeze_ms) if contest.freeze_ms else None,
            main_scoreboard_group_id=self._statuses.get("official"),
            penalty_time=reltime(contest.penalty_ms) if icpc else None,
            shortname=contest.id if self.live and not self.strict else None,  # DOMjudge's `submit` needs it
        ) | {"start_time": None if contest.start_ms is None else abstime(contest.start_ms)}

    def judgement_types(self) -> Iterator[ClicsObject]:
        for verdict, code in _TYPES.items():
            costs = verdict != "AC" and (verdict != "CE" or self.contest.compile_penalty)
            penalty = costs if self.contest.scoring == "icpc" else None
            yield _given(id=code, name=VERDICT_NAMES[verdict], solved=verdict == "AC", penalty=penalty)

    def as_language(self, language: FeedLanguage) -> ClicsObject:
        extensions = [extension.removeprefix(".") for extension in language.extensions] or [language.id]
        return _given(id=language.id, name=language.name, extensions=extensions, entry_point_required=False)

    def as_problem(self, ordinal: int, problem: ContestProblem, facts: FeedProblem) -> ClicsObject:
        full = None if self.contest.scoring == "icpc" else rules.full_score(problem)
        return _given(
            id=problem.id,
            label=problem.label,
            name=problem.name,
            ordinal=ordinal,
            rgb=problem.rgb,
            color=problem.color,
            time_limit=facts.time_limit_ms / 1000,
            memory_limit=facts.memory_mib,
            output_limit=facts.output_mib,
            code_limit=facts.source_kib,
            test_data_count=facts.tests,
            max_score=None if full is None else float(full),
        )

    def groups(self) -> Iterator[ClicsObject]:
        for group in self.board.groups():
            yield _given(id=group.id, name=group.name, type=group.type or None, icpc_id=group.icpc_id or None)
        for status, id in self._statuses.items():
            yield {"id": id, "name": status.capitalize(), "type": "status"}

    def ranked_in(self, group_id: str) -> Board:
        """The board of one of `groups`."""
        return self.board if group_id == self._statuses.get("official") else self.board.of_group(group_id)

    def organizations(self, imported: Iterable[Organization]) -> Iterator[ClicsObject]:
        """Those of the teams that the client knows of. One that was never listed goes by its name alone."""
        known = {one.id: one for one in imported}
        used = dict(known) if self.onlooker.staff else {}
        for team in self.teams():
            if (id := _organization_id(team)) and id not in used:
                used[id] = known.get(id) or Organization(id, team.organization)
        for one in used.values():
            yield _given(
                id=one.id,
                icpc_id=one.icpc_id or None,
                name=one.name,
                formal_name=one.formal_name or one.name,
                country=one.country if re.fullmatch("[A-Z]{3}", one.country) else None,
            )

    def as_team(self, real: Team) -> ClicsObject:
        team, own = self.onlooker.sees(real), self.is_own(real.id)
        groups = [id for id in team.groups if id in self._groups]
        return _given(
            id=team.id,
            icpc_id=team.icpc_id or None,
            label=team.label or team.seat or team.id,
            name=team.name,
            organization_id=_organization_id(team),
            group_ids=groups + ([self._statuses[team.status]] if team.status in self._statuses else []),
            location=team.position and dict(zip(("x", "y", "rotation"), team.position, strict=True)),
            hidden=team.status != "official",  # for the tools that know of no main scoreboard
            extra_time=reltime(team.extra_ms) if team.extra_ms and own and not self.strict else None,
        )

    def judged(self, one: CountedSubmission, worth: Exact | None) -> Iterator[tuple[str, ClicsObject]]:
        """A submission and its judgement, as far as the client may know of them.

        CLICS takes a problem's best judgement, so in a scored contest that has the score that the attempt is
        `worth`: with the weight, and with the subtasks won before it.
        """
        team, problem, run = self.team(one.team_id), self.listed.get(one.problem_id), one.run
        if team is None or problem is None or not rules.counted(self.contest, team, [run]):
            return
        id, start = str(run.id), self.contest.start_ms or 0
        sent, sent_since = abstime(start + run.time_ms), reltime(run.time_ms)
        href = (
            f"contests/{self.contest.id}/submissions/{id}/files"
            if self.live
            else f"submissions/{id}/files.zip"
        )
        files = [{"href": href, "filename": "files.zip", "mime": "application/zip"}]
        yield (
            "submissions",
            {
                "id": id,
                "language_id": one.language,
                "problem_id": problem.id,
                "team_id": self.onlooker.sees(team).id,
                "entry_point": None,
                "files": files if self.is_own(team.id) else [],
                "time": sent,
                "contest_time": sent_since,
            },
        )
        if (
            (verdict := run.verdict) is None
            or verdict in rules.PENDING
            or self.withholds(team.id, run.time_ms)
        ):
            return
        if worth:  # the resolver takes a score only from a judgement that is accepted
            verdict = "AC"
        elif verdict == "AC" and not rules.solves(problem, run):
            verdict = "WA"
        # How long a rival's program ran is not on the board, so it is not here either.
        ended = max(one.judged_ms or 0, start + run.time_ms) if self.is_own(team.id) else start + run.time_ms
        judgement: ClicsObject = {
            "id": id,
            "submission_id": id,
            "judgement_type_id": _TYPES[verdict],
            "start_time": sent,
            "start_contest_time": sent_since,
            "end_time": abstime(ended),
            "end_contest_time": reltime(ended - start),
        }
        if worth is not None:
            judgement["score"] = float(worth)
        yield "judgements", judgement

    def as_clarification(self, one: Clarification, knows_question: bool) -> ClicsObject:
        """A clarification. An answer quotes a question that the client cannot read, and does not name it."""
        asked, text = one.kind == "question", one.text
        if not knows_question:
            text = "".join(f"> {line}\n" for line in (one.question or "").splitlines()) + f"\n{text}"
        return _given(to_team_ids=None if asked or one.team_id is None else [one.team_id]) | {
            "id": str(one.id),
            "from_team_id": one.team_id if asked else None,
            "reply_to_id": str(one.reply_to) if one.reply_to and knows_question else None,
            "problem_id": one.problem_id if one.problem_id in self.listed else None,
            "text": text,
            "time": abstime(one.time_ms),
            "contest_time": reltime(one.time_ms - (self.contest.start_ms or one.time_ms)),
        }

    def awards(self, board: Board, final: bool) -> list[ClicsObject]:
        """The awards of `board`, which is the client's or a copy of it."""

        def seen(ids: list[str]) -> list[str]:
            return [self.onlooker.sees(board.rows[id].team).id for id in ids]

        found = awards(board if self.listed else self.as_known(board), final)
        return [
            {"id": a.id, "citation": a.citation, "team_ids": a.team_ids and seen(a.team_ids)} for a in found
        ]

    def as_known(self, board: Board) -> Board:
        """A copy of a board, with the problems that the client knows of."""
        board = board.copy()
        board.contest = replace(board.contest, problems=tuple(self.listed.values()))
        return board


def _given(**properties: object) -> ClicsObject:
    return {name: value for name, value in properties.items() if value is not None}


def _organization_id(team: Team) -> str | None:
    return team.organization_id or (identifier(team.organization) if team.organization else None)
