"""Writes a contest as a CLICS 2026-01 event feed, with what the ICPC Tools resolver needs to play it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct

from judged.contest import rules
from judged.contest.awards import awards
from judged.contest.clics.scoreboard import ContestState
from judged.contest.model import Clarification, Contest, ContestProblem, CountedSubmission, Team
from judged.contest.standings import Board
from judged.contest.times import abstime, reltime
from judged.words import VERDICT_NAMES

# Our verdicts, and their ids in CLICS, where RE means "rejected" and the judge's own failure is no judgement.
_TYPES = {verdict: "RTE" if verdict == "RE" else verdict for verdict in VERDICT_NAMES if verdict != "IE"}


class FeedProblem(Struct, frozen=True):
    """About the version of a problem that is in use."""

    tests: int
    time_limit_ms: int
    memory_mib: int
    output_mib: int
    source_kib: int


class FeedLanguage(Struct, frozen=True):
    """A programming language."""

    id: str
    name: str
    extensions: tuple[str, ...]


class FeedContent(Struct, frozen=True, kw_only=True):
    board: Board  # the jury's
    state: ContestState
    facts: dict[str, FeedProblem]
    languages: Sequence[FeedLanguage]
    runs: Sequence[CountedSubmission]  # in order of submission
    messages: Sequence[Clarification]


def events(history: FeedContent) -> Iterator[bytes]:
    contest, state = history.board.contest, history.state
    yield _event("contest", _contest(contest), single=True)
    for verdict, code in _TYPES.items():
        penalty = verdict != "AC" and (verdict != "CE" or contest.compile_penalty)
        kind = {"id": code, "name": VERDICT_NAMES[verdict], "solved": verdict == "AC"}
        yield _event("judgement-types", kind | ({"penalty": penalty} if contest.scoring == "icpc" else {}))
    for language in history.languages:
        extensions = [extension.removeprefix(".") for extension in language.extensions]
        entry = {"id": language.id, "name": language.name, "extensions": extensions}
        yield _event("languages", entry | {"entry_point_required": False})
    for ordinal, problem in enumerate(contest.problems):
        yield _event("problems", _problem(history, ordinal, problem))
    yield from _teams(sorted((row.team for row in history.board.rows.values()), key=lambda team: team.id))
    if state.started:
        yield _event("state", ContestState(state.started), single=True)
    yield from _runs(contest, history.runs)
    for message in history.messages:
        yield _event("clarifications", _clarification(contest, message))
    yield from _awards(history.board)
    yield _event("state", state, single=True)


def _event(kind: str, data: "dict[str, object] | ContestState", single: bool = False) -> bytes:
    name = data["id"] if isinstance(data, dict) and not single else None
    return msgspec.json.encode({"type": kind, "id": name, "data": data}) + b"\n"


def _times(contest: Contest, at_ms: int, prefix: str = "") -> dict[str, object]:
    return {
        f"{prefix}time": abstime(at_ms),
        f"{prefix}contest_time": reltime(at_ms - (contest.start_ms or at_ms)),
    }


def _contest(contest: Contest) -> dict[str, object]:
    icpc = contest.scoring == "icpc"
    return {
        "id": contest.id,
        "name": contest.name,
        "formal_name": contest.formal_name or contest.name,
        "start_time": None if contest.start_ms is None else abstime(contest.start_ms),
        "duration": reltime(contest.duration_ms),
        "scoreboard_type": "pass-fail" if icpc else "score",
        **({"scoreboard_freeze_duration": reltime(contest.freeze_ms)} if contest.freeze_ms else {}),
        **({"penalty_time": reltime(contest.penalty_ms)} if icpc else {}),
    }


def _problem(history: FeedContent, ordinal: int, problem: ContestProblem) -> dict[str, object]:
    facts = history.facts[problem.id]
    entry: dict[str, object] = {
        "id": problem.id,
        "label": problem.label,
        "name": problem.name,
        "ordinal": ordinal,
        "rgb": problem.rgb,
        "color": problem.color,
        "time_limit": facts.time_limit_ms / 1000,
        "memory_limit": facts.memory_mib,
        "output_limit": facts.output_mib,
        "code_limit": facts.source_kib,
        "test_data_count": facts.tests,
    }
    if history.board.contest.scoring != "icpc" and (full := rules.full_score(problem)) is not None:
        entry["max_score"] = float(full)
    return entry


def _teams(teams: Sequence[Team]) -> Iterator[bytes]:
    names = sorted({team.organization for team in teams} - {""})
    organizations = {name: f"org{number}" for number, name in enumerate(names, 1)}
    for name, organization in organizations.items():
        yield _event("organizations", {"id": organization, "name": name, "formal_name": name})
    for status in sorted({team.status for team in teams}):
        yield _event("groups", {"id": status, "name": status.capitalize()})
    for team in teams:
        entry: dict[str, object] = {
            "id": team.id,
            "label": team.id,
            "name": team.name,
            "organization_id": organizations.get(team.organization),
            "group_ids": [team.status],
            "hidden": team.status != "official",  # CLICS has no other way to leave a team unranked
        }
        yield _event("teams", entry | ({"extra_time": reltime(team.extra_ms)} if team.extra_ms else {}))


def _runs(contest: Contest, entries: Sequence[CountedSubmission]) -> Iterator[bytes]:
    start = contest.start_ms or 0
    problems = {problem.id: problem for problem in contest.problems}
    scores = {} if contest.scoring == "icpc" else _scores(contest, problems, entries)
    for entry in entries:
        run, sent_ms = entry.run, start + entry.run.time_ms
        yield _event("submissions", _submission(entry) | _times(contest, sent_ms))
        if run.verdict is None or run.verdict in rules.PENDING:
            continue
        verdict = run.verdict
        if scores.get(run.id):  # the resolver takes a score only from a judgement that is accepted
            verdict = "AC"
        elif verdict == "AC" and not rules.solves(problems[entry.problem_id], run):
            verdict = "WA"
        judgement = {
            "id": str(run.id),
            "submission_id": str(run.id),
            "judgement_type_id": _TYPES[verdict],
            **_times(contest, sent_ms, "start_"),
            **_times(contest, max(entry.judged_ms or 0, sent_ms), "end_"),
        }
        yield _event("judgements", judgement | ({"score": scores[run.id]} if scores else {}))


def _submission(entry: CountedSubmission) -> dict[str, object]:
    id = entry.run.id
    return {
        "id": str(id),
        "language_id": entry.language,
        "problem_id": entry.problem_id,
        "team_id": entry.team_id,
        "entry_point": None,
        "files": [
            {"href": f"submissions/{id}/files.zip", "filename": "files.zip", "mime": "application/zip"}
        ],
    }


def _scores(
    contest: Contest, problems: dict[str, ContestProblem], entries: Iterable[CountedSubmission]
) -> dict[int, float]:
    """CLICS takes a problem's best judgement, so each carries its weight and the subtasks won before it."""
    cells = defaultdict(list)
    for entry in entries:
        cells[entry.team_id, entry.problem_id].append(entry.run)
    return {
        run.id: float(score or 0)
        for (_, problem), runs in cells.items()
        for run, score in zip(runs, rules.scores(contest, problems[problem], runs), strict=True)
    }


def _clarification(contest: Contest, message: Clarification) -> dict[str, object]:
    asked = message.kind == "question"
    return _times(contest, message.time_ms) | {
        "id": str(message.id),
        "from_team_id": message.team_id if asked else None,
        "to_team_id": None if asked else message.team_id,
        "reply_to_id": message.reply_to and str(message.reply_to),
        "problem_id": message.problem_id if contest.lists(message.problem_id or "") else None,
        "text": message.text,
    }


def _awards(board: Board) -> Iterator[bytes]:
    for award in awards(board, final=True):
        yield _event("awards", msgspec.structs.asdict(award))
