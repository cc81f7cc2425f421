import json
from collections import defaultdict

import pytest
from hypothesis import given
from msgspec.structs import asdict, replace

from judged.contest.clics.audit import audit
from judged.contest.clics.objects import ClicsView, FeedProblem
from judged.contest.clics.scoreboard import scoreboard, state
from judged.contest.model import CountedSubmission
from judged.contest.rules import scores
from judged.contest.standings import Onlooker, leaderboard
from judged.errors import InputError
from tests.contest.samples import AFTER, START, TEAMS, contest, histories, played, ranks, standings


def feed_of(settings, runs, final=None):
    view = ClicsView(standings(settings, TEAMS, runs), Onlooker(staff=True))
    objects = [("contest", view.as_contest()), *(("judgement-types", one) for one in view.judgement_types())]
    objects += [
        ("problems", view.as_problem(i, p, FeedProblem(3, 1500, 256, 8, 128)))
        for i, p in enumerate(settings.problems)
    ]
    objects += [("groups", one) for one in view.groups()] + [
        ("teams", view.as_team(one)) for one in view.teams()
    ]
    cells = defaultdict(list)
    for team, problem, run in sorted(runs, key=lambda entry: (entry[2].time_ms, entry[2].id)):
        if 0 <= run.time_ms < settings.duration_ms + view.team(team).extra_ms:
            cells[team, problem].append(run)
            *_, worth = scores(settings, settings.problem(problem), cells[team, problem])
            objects += view.judged(
                CountedSubmission(run, team, problem, "c", None),
                None if settings.scoring == "icpc" else worth,
            )
    objects.append(("state", asdict(state(settings, AFTER, final))))
    return [json.dumps({"type": kind, "id": data.get("id"), "data": data}).encode() for kind, data in objects]


def rows(board):
    return json.loads(b"".join(scoreboard(board, AFTER, state(board.contest, AFTER))))["rows"]


@given(histories())
def test_an_exported_feed_ranks_as_the_contest_did(history):
    settings, runs = history
    live, feed = standings(settings, TEAMS, runs), feed_of(replace(settings, thawed_ms=AFTER), runs)
    assert rows(audit(feed).board) == rows(live.jury)
    assert rows(audit(feed, frozen=True).board) == rows(live.public)


def test_a_finished_feed_ends_with_the_states_in_the_order_of_clics():
    settings = contest(freeze_ms=60_000, thawed_ms=START + 5)
    last = json.loads(feed_of(settings, [], final=START + settings.duration_ms)[-1])["data"]
    assert last["started"] < last["frozen"] < last["ended"] < last["thawed"] < last["end_of_updates"]
    assert last["ended"] < last["finalized"] < last["end_of_updates"]


def test_the_scoreboard_object():
    board = played(contest(), ("t", "a", 1, "WA"), ("t", "a", 61.5, "AC"), ("u", "b", 3, None)).public
    first, second = rows(board)
    assert first["score"] == {"num_solved": 1, "total_time": "1:21:00.000", "time": "1:01:00.000"}
    solved = {"problem_id": "a", "num_judged": 2, "num_pending": 0, "solved": True, "time": "1:01:00.000"}
    assert first["problems"][0] == solved
    assert second["score"] == {"num_solved": 0, "total_time": "0:00:00.000", "time": None}
    assert second["problems"][1] == {"problem_id": "b", "num_judged": 0, "num_pending": 1, "solved": False}


def event(kind, id, **data):
    return json.dumps({"type": kind, "id": id, "data": {"id": id, **data} if data else None}).encode()


def submitted(id, team, time, *verdicts, **more):
    yield event("submissions", id, team_id=team, problem_id="a", contest_time=time)
    for index, verdict in enumerate(verdicts):
        yield event("judgements", f"{id}.{index}", submission_id=id, judgement_type_id=verdict, **more)


OLD_STYLE = [
    b'{"type":"contest","data":{"id":"c","name":"C","duration":"5:00:00","penalty_time":10}}',
    b'{"type":"teams","id":null,"data":[{"id":"x","name":"X"},{"id":"y","name":"Y"}]}',
    b"\r\n",
    event("judgement-types", "AC", solved=True, penalty=False),
    event("judgement-types", "NO", solved=False, penalty=True),
    event("judgement-types", "PE", solved=False, penalty=False),
    event("problems", "a", label="A"),
    event("commentary", "1", message="ignored"),
]


def totals(*more):
    return {
        r.team_id: (r.solved, r.penalty) for r in leaderboard(audit([*OLD_STYLE, *more]).board, AFTER).rows
    }


def test_penalties_follow_the_feeds_own_types_and_minutes():
    runs = [*submitted("3", "x", "0:09:59.999", "AC"), *submitted("1", "x", "0:01:00", "NO")]
    assert totals(*runs, *submitted("2", "x", "0:02:00", "PE"))["x"] == (1, 19)


def test_rejudged_deleted_late_and_teamless_submissions():
    assert totals(*submitted("1", "x", "0:05:00", "NO", "AC"))["x"] == (1, 5)
    assert totals(*submitted("1", "x", "0:05:00", "NO", "AC"), event("judgements", "1.1"))["x"] == (0, 0)
    assert totals(*submitted("1", "x", "0:05:00", "AC", current=False))["x"] == (0, 0)
    assert totals(*submitted("1", "x", "0:05:00", "AC"), event("submissions", "1"))["x"] == (0, 0)
    assert totals(*submitted("1", "x", "5:00:00", "AC"), *submitted("2", "x", "-0:00:01", "AC"))["x"] == (
        0,
        0,
    )
    assert totals(*submitted("1", None, "0:05:00", "AC"), event("teams", "y")) == {"x": (0, 0)}


def test_hidden_teams_and_groups_are_left_out():
    hidden = [event("groups", "g", hidden=True), event("teams", "x", name="X", group_ids=["g"])]
    assert ranks(audit([*OLD_STYLE, *hidden, event("teams", "z", name="Z", hidden=True)]).board) == [(1, "y")]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "no contest"),
        ([*OLD_STYLE, b'{"type":"teams","id":"q","da'], "line 9"),
        ([b'{"type":"teams","id":"7","op":"create","data":{"id":"x","name":"X"}}'], "2023-06"),
        ([*OLD_STYLE, *submitted("1", "x", "0:05:00", "WA")], "does not define"),
        ([*OLD_STYLE, *submitted("1", "x", "soon", "AC")], "soon"),
    ],
)
def test_a_broken_feed_is_refused_with_the_cause(lines, cause):
    with pytest.raises(InputError, match=cause):
        audit(lines)
