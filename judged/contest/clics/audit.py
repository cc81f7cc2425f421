"""Ranks a CLICS event feed, 2023-06 or later, by the same rules as a live contest."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from types import GenericAlias
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from judged.contest.clics.scoreboard import ContestState
from judged.contest.model import Attempt, Contest, ContestProblem, Team, TeamGroup
from judged.contest.standings import Board, Standings
from judged.contest.times import parse_duration, parse_moment, parse_offset, parse_penalty
from judged.errors import InputError


class RankedFeed(Struct, frozen=True):
    board: Board
    state: ContestState
    now_ms: int  # how far the feed goes


class _Event(Struct):
    type: str
    data: msgspec.Raw
    id: str | None = None
    op: str | None = None


class _Contest(Struct):
    id: str
    name: str
    duration: str
    start_time: str | None = None
    scoreboard_freeze_duration: str | None = None
    scoreboard_type: Literal["pass-fail", "score"] | None = None
    penalty_time: int | str | None = None
    main_scoreboard_group_id: str | None = None


class _JudgementType(Struct):
    id: str
    solved: bool
    penalty: bool | None = None


class _Problem(Struct):
    id: str
    label: str
    name: str = ""
    ordinal: int = 0
    rgb: str | None = None
    max_score: float | None = None


class _TeamGroup(Struct):
    id: str
    name: str = ""
    hidden: bool | None = None


class _Team(Struct):
    id: str
    name: str
    display_name: str | None = None
    hidden: bool | None = None
    group_ids: list[str] | None = None
    extra_time: str | None = None  # our own addition


class _Submission(Struct, gc=False):
    id: str
    problem_id: str
    contest_time: str
    team_id: str | None = None


class _Judgement(Struct, gc=False):
    id: str
    submission_id: str
    judgement_type_id: str | None = None
    simplified_judgement_type_id: str | None = None
    score: float | None = None
    current: bool | None = None


_SINGLE: dict[str, Any] = {"contest": _Contest, "contests": _Contest, "state": ContestState}
_MANY: dict[str, Any] = {
    "judgement-types": _JudgementType,
    "problems": _Problem,
    "groups": _TeamGroup,
    "teams": _Team,
    "submissions": _Submission,
    "judgements": _Judgement,
}
_DECODERS = {
    name: msgspec.json.Decoder(kind | GenericAlias(list, kind) | None)
    for name, kind in (_SINGLE | _MANY).items()
}
_Objects = dict[Any, dict[str, Any]]  # by kind, then by id


def audit(lines: Iterable[bytes], frozen: bool = False) -> RankedFeed:
    """The final standings or, with `frozen`, what the public saw before the thaw."""
    objects = _replay(lines)
    if not objects[_Contest]:
        raise InputError("there is no contest in it; is it a CLICS event feed?")
    given: _Contest = objects[_Contest][""]
    state: ContestState = objects[ContestState].get("", ContestState())
    contest = _contest(given, state, objects[_Problem].values())
    listed = (
        TeamGroup(group.id, group.name or group.id, hidden=bool(group.hidden))
        for group in objects[_TeamGroup].values()
    )
    contest, start = replace(contest, groups=tuple(listed)), contest.start_ms or 0
    if frozen:
        state = replace(state, thawed=None, finalized=None, end_of_updates=None)
    standings = Standings(contest if frozen else replace(contest, thawed_ms=start))
    runs = _runs(objects, contest)
    hidden = {group.id for group in objects[_TeamGroup].values() if group.hidden}
    main = given.main_scoreboard_group_id
    for team in objects[_Team].values():
        groups = set(team.group_ids or ())
        entrant = Team(
            team.id,
            team.display_name or team.name,
            hidden=bool(team.hidden or (groups and groups <= hidden)),
            unofficial=main is not None and main not in groups,
            extra_ms=parse_duration(team.extra_time or "0"),
            groups=tuple(sorted(groups)),
        )
        standings.update(entrant, runs[team.id])
    last = max((cell[-1].time_ms for cells in runs.values() for cell in cells.values()), default=0)
    return RankedFeed(standings.public, state, start + max(last, contest.duration_ms if state.ended else 0))


def _replay(lines: Iterable[bytes]) -> _Objects:
    objects: _Objects = defaultdict(dict)
    decoder = msgspec.json.Decoder(_Event)
    for number, line in enumerate(lines, 1):
        line = line.removeprefix(b"\xef\xbb\xbf")
        if not line.strip():  # a server's keep-alive
            continue
        try:
            event = decoder.decode(line)
            data = _DECODERS[event.type].decode(event.data) if event.type in _DECODERS else None
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"line {number} is not a CLICS event: {error}") from None
        if event.op:
            raise InputError(f"line {number} is in the format before CLICS 2022-07; use 2023-06 or later")
        items = data if isinstance(data, list) else [] if data is None else [data]
        if event.type in _SINGLE:
            objects[_SINGLE[event.type]] = {"": items[0]} if items else {}
        elif event.type in _MANY:
            known = objects[_MANY[event.type]]
            if event.id is None and not isinstance(data, Struct):  # the whole collection is replaced
                known.clear()
            elif event.id is not None and data is None:
                known.pop(event.id, None)
            known.update((item.id, item) for item in items)
    return objects


def _contest(given: _Contest, state: ContestState, problems: Iterable[_Problem]) -> Contest:
    start = given.start_time or state.started
    return Contest(
        id=given.id,
        name=given.name,
        start_ms=parse_moment(start, 0) if start else 0,
        duration_ms=parse_duration(given.duration),
        freeze_ms=parse_duration(given.scoreboard_freeze_duration or "0"),
        scoring="best-submission" if given.scoreboard_type == "score" else "icpc",
        penalty_ms=parse_penalty("20" if given.penalty_time is None else str(given.penalty_time)),
        problems=tuple(
            ContestProblem(id=p.id, label=p.label, name=p.name, rgb=p.rgb, max_score=_exact(p.max_score))
            for p in sorted(problems, key=lambda problem: problem.ordinal)
        ),
    )


def _runs(objects: _Objects, contest: Contest) -> dict[str, dict[str, list[Attempt]]]:
    current = {j.submission_id: j for j in objects[_Judgement].values() if j.current is not False}
    runs: dict[str, dict[str, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
    for number, submission in enumerate(objects[_Submission].values()):
        if submission.team_id in objects[_Team] and submission.problem_id in objects[_Problem]:
            judgement = current.get(submission.id)
            verdict = _verdict(judgement, objects[_JudgementType], contest) if judgement else None
            score = _exact(judgement.score) if judgement and contest.scoring != "icpc" else None
            run = Attempt(number, parse_offset(submission.contest_time), verdict, score)
            runs[submission.team_id][submission.problem_id].append(run)
    for cells in runs.values():
        for cell in cells.values():
            cell.sort(key=lambda run: run.time_ms)
    return runs


def _verdict(judgement: _Judgement, types: dict[str, _JudgementType], contest: Contest) -> str | None:
    """The verdict of ours that the rules treat as this feed wants its judgement treated."""
    name = judgement.judgement_type_id or judgement.simplified_judgement_type_id
    if name in (None, "JE"):
        return None
    if name not in types:
        raise InputError(f"judgement {judgement.id} has the type {name}, which the feed does not define")
    if types[name].solved:
        return "AC"
    counts = types[name].penalty if contest.scoring == "icpc" else None
    return "WA" if (name != "CE" if counts is None else counts) else "CE"


def _exact(number: float | None) -> str | None:
    """JSON has only floats. Take the simple fraction that one stands for, so that three thirds make one."""
    if number is None:
        return None
    simple = Fraction(number).limit_denominator(1_000_000)
    return str(simple) if float(simple) == number else repr(number)
