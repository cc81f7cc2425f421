"""Two real daemons run the same contest on the same clock. Only other teams' frozen verdicts differ."""

import itertools
import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from judged.api import app as api
from judged.contest.clics.objects import PROPERTIES
from judged.store.folder import DataFolder
from judged.web import app as pages
from tests.daemon.contests.arena import write_scored_problem
from tests.daemon.contests.test_managing import rejudged
from tests.served import RIGHT, WRONG, write_problem
from tests.web.site import Site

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
QUERIES = {  # by how a path ends
    "submissions": ("?all=1", "?user=rival", "?contest_id={id}", "?contest_id={id}&verdict=AC&limit=1"),
    "board": ("?limit=1", "?jury=1", "?projector=1"),
    ("{id}/stream", "board/live"): ("?jury=1",),
}
_numbers = itertools.count()


@pytest.fixture(scope="module")
def worlds():
    one, two = Site(streams_per_user=1000), Site(streams_per_user=1000)
    for site in one, two:  # so that the same event has the same token in both
        site.data.mkdir(0o700)
        DataFolder(site.data).feed_key.write_bytes(bytes(32))
    with one, two:
        for site in one, two:
            write_scored_problem(site.folder / "parts"), write_problem(site.folder / "whole")
        yield [(site, site.visitor("me"), site.visitor()) for site in (one, two)]


def paths(contest, submissions):
    """Of every page and endpoint that can be read."""
    for route in (*api.ROUTES, *pages.ROUTES):
        if route.method != "GET" or route.path.startswith(("/static", "/{")):
            continue
        of_a_submission = "/submissions/" in route.path or "/rejudges/" in route.path
        name = "main.py" if of_a_submission else "samples/1.in" if "/files/" in route.path else "A"
        for id in submissions if of_a_submission else [contest.id]:
            for query in ("", *next((QUERIES[end] for end in QUERIES if route.path.endswith(end)), ())):
                yield (re.sub(":.*?}", "}", route.path) + query).format(
                    id=id, slug="parts", name=name, number=1, part="input"
                )
    for tail in "scoreboard", "event-feed?stream=false", *PROPERTIES:
        yield f"/api/contests/{contest.id}/{tail}"
    yield from (f"/api/contests/{contest.id}/judgements/{id}" for id in submissions)
    cursor = contest.get("/leaderboard?limit=1", "me")["next_cursor"]
    yield from (
        f"{contest.path}/leaderboard?cursor={cursor}",
        f"/contests/{contest.id}/scoreboard?cursor={cursor}",
    )


def answer(visitor, path):
    """All of it, less what is random or read from a clock that the test does not set."""
    with visitor.request("GET", path) as response:
        endless = response.headers.get_content_type() == "text/event-stream" and "/submissions/" not in path
        body = response.read1() if endless else response.read()
    of_a_file = "Last-Modified" in response.headers
    headers = [
        p for p in response.headers.items() if p[0] not in ("Date", "Content-Length") and not of_a_file
    ]
    # A busy machine shows a source without its colours.
    body = re.sub(rb"(?s)<pre.*?</pre>", lambda source: re.sub(rb"</?span.*?>", b"", source[0]), body)
    return response.status, headers, re.sub(rb'name="(csrf|key)" value="\w+"', b"", body)


def everything_to_be_had(contest, submissions, me, passer_by):
    got = {path: answer(me, path) for path in paths(contest, submissions)}
    got |= {
        f"anonymous {path}": answer(passer_by, path) for path in got if "board" in path or "/api/" in path
    }
    got["unread"] = contest.call("POST", "/messages/unread", user="me").body
    got["ask"] = contest.call("POST", "/questions", {"text": "?"}, "me").body
    return got


@settings(max_examples=5, phases=[Phase.generate])  # shrinking would take minutes
@given(
    st.sampled_from(["icpc", "best-submission", "best-subtasks"]),
    RUNS,
    st.sampled_from([95, 200]),
    st.booleans(),
)
def test_a_contestant_cannot_tell_them_apart(worlds, scoring, runs, minute, rejudge):
    id = f"frozen{next(_numbers)}"
    runs = [
        *runs,
        (80, "rival", "A", RIGHT, WRONG),
        (81, "me", "A", RIGHT, RIGHT),
        (82, "rival", "A", WRONG, WRONG),
    ]
    seen, jury = [], []
    for world, (arena, *visitors) in enumerate(worlds):
        problems = [arena.folder / "parts", arena.folder / "whole"]
        contest = arena.contest(
            id, ["me", "rival", "other"], problems, scoring=scoring, public_scoreboard=True
        )
        contest.table()  # so that the standings take the results one by one
        played = [
            contest.play(user, sources[world if at >= 80 and user != "me" else 0], problem, at)
            for at, user, problem, *sources in sorted(runs)
        ]
        arena.at(minute)
        if rejudge:
            arena.ok("POST", rejudged(arena, contests=[id], users=["rival"], problems=["A"]) + "/apply")
        seen.append(everything_to_be_had(contest, [result["submission_id"] for result in played], *visitors))
        jury.append([result["verdict"] for result in played])
        live = contest.get("/leaderboard?jury=1")
        contest.do("PATCH", "", {"name": id})  # any edit rebuilds them
        assert contest.get("/leaderboard?jury=1") == live
    assert jury[0] != jury[1]
    assert seen[0] == seen[1]
    assert b'"verdict":"AC"' in seen[0][f"/v1/submissions?contest_id={id}"][2], "a team sees its own verdicts"
    assert b"waiting" in seen[0][f"anonymous /contests/{id}/scoreboard/live"][2]


def test_the_public_stream_is_silent_about_a_frozen_verdict(arena):
    contest = arena.contest("silent", ["me", "rival"])
    id = contest.play("rival", WRONG, minute=85)["submission_id"]
    contest.table()
    with arena.request("GET", contest.path + "/stream", user="me") as stream:
        assert stream.readline() == b"event: standings\n"
        arena.ok("POST", f"/v1/submissions/{id}/override", {"verdict": "AC"})
        contest.do("POST", "/messages", {"text": "a marker"})
        assert next(line for line in stream if line.startswith(b"event")) == b"event: message\n"
        contest.do("POST", "/thaw?early=1")
        assert next(line for line in stream if line.startswith(b"event")) == b"event: standings\n"
    assert contest.table()[0] == (1, "rival", 1, 85)


def test_the_jurys_stream_ends_when_its_viewer_leaves_the_jury(arena):
    contest = arena.contest("demoted", ["me"])
    arena.ok("POST", "/v1/users", {"name": "former", "role": "jury"})
    with arena.request("GET", contest.path + "/stream?jury=1", user="former") as stream:
        assert stream.readline() == b"event: standings\n"
        arena.ok("PATCH", "/v1/users/former", {"role": "contestant"})
        contest.do("POST", "/questions", {"text": "for the jury alone"}, "me")
        assert not any(line.startswith(b"event: message") for line in stream)
