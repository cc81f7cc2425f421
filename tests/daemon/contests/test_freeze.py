"""Two real daemons run the same contest on the same clock. Only other teams' frozen verdicts differ."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judged.api.app import ROUTES
from tests.daemon.contests.arena import Arena, write_scored_problem
from tests.served import RIGHT, WRONG, write_problem

SOURCES = st.sampled_from([RIGHT, WRONG, "print(6)", "print(", "raise SystemExit(1)"])
RUNS = st.lists(
    st.tuples(
        st.sampled_from([10, 79.99, 80, 90]),
        st.sampled_from(["me", "rival", "other"]),
        st.sampled_from("AB"),
        SOURCES,
        SOURCES,
    ),
    max_size=4,
)
QUERIES = ("", "?limit=1", "?jury=1", "?all=1", "?user=rival", "?contest_id={id}")
_numbers = itertools.count()


@pytest.fixture(scope="module")
def worlds():
    with Arena() as one, Arena() as two:
        for arena in one, two:
            write_scored_problem(arena.folder / "parts"), write_problem(arena.folder / "whole")
        yield one, two


def everything_i_can_get(contest, submissions):
    arena, got = contest.arena, {}
    names = {"slug": "parts", "name": "samples/1.in"}
    for route in ROUTES:
        if route.role != "contestant" or route.method != "GET":
            continue
        for id in submissions if route.path.startswith("/v1/submissions/") else [contest.id]:
            for query in QUERIES:
                path = (route.path.replace(":.+", "") + query).format(id=id, **names)
                with arena.request("GET", path, user="me") as response:
                    endless = response.status == 200 and route.path.endswith("contests/{id}/stream")
                    got[path] = response.status, response.read1() if endless else response.read()
    got["unread"] = contest.call("POST", "/messages/unread", user="me").body
    got["ask"] = contest.call("POST", "/questions", {"text": "?"}, "me").body
    return got


@settings(max_examples=6)
@given(st.sampled_from(["icpc", "best-submission", "best-subtasks"]), RUNS, st.sampled_from([95, 200]))
def test_a_contestant_cannot_tell_them_apart(worlds, scoring, runs, minute):
    id = f"frozen{next(_numbers)}"
    runs = [
        *runs,
        (80, "rival", "A", RIGHT, WRONG),
        (81, "me", "A", RIGHT, RIGHT),
        (82, "rival", "A", WRONG, WRONG),
    ]
    seen, jury = [], []
    for world, arena in enumerate(worlds):
        problems = [arena.folder / "parts", arena.folder / "whole"]
        contest = arena.contest(id, ["me", "rival", "other"], problems, scoring=scoring)
        contest.table()  # so that the standings take the results one by one
        played = [
            contest.play(user, sources[world if at >= 80 and user != "me" else 0], problem, at)
            for at, user, problem, *sources in sorted(runs)
        ]
        arena.at(minute)
        seen.append(everything_i_can_get(contest, [result["submission_id"] for result in played]))
        jury.append([result["verdict"] for result in played])
        live = contest.get("/leaderboard?jury=1")
        contest.do("PATCH", "", {"name": id})  # any edit rebuilds them
        assert contest.get("/leaderboard?jury=1") == live
    assert jury[0] != jury[1]
    assert seen[0] == seen[1]
    assert b'"verdict":"AC"' in seen[0][f"/v1/submissions?contest_id={id}"][1], "a team sees its own verdicts"


def test_the_public_stream_is_silent_about_a_frozen_verdict(arena):
    contest = arena.contest("silent", ["me", "rival"])
    id = contest.play("rival", WRONG, minute=85)["submission_id"]
    contest.table()
    with arena.request("GET", contest.path + "/stream", user="me") as stream:
        assert stream.readline() == b"event: standings\n"
        arena.ok("POST", f"/v1/submissions/{id}/override", {"verdict": "AC"})
        contest.do("POST", "/messages", {"text": "a marker"})
        assert next(line for line in stream if line.startswith(b"event")) == b"event: message\n"
        contest.do("POST", "/thaw")
        assert next(line for line in stream if line.startswith(b"event")) == b"event: standings\n"
    assert contest.table("me")[0] == (1, "rival", 1, 85)
