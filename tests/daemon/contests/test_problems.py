"""Adding, withdrawing and replacing the problems of a contest that exists."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from judged.contest.clics.audit import audit
from tests.daemon.contests.arena import zipped
from tests.daemon.contests.test_managing import rejudged
from tests.processes import started_by
from tests.served import WRONG, wait_for, write_problem


def stage(contest, folder, **wanted):
    contest.do("POST", "/problems", {"id": folder.name, **wanted})
    return contest.do("PUT", f"/problems/{folder.name}", zipped(folder))["slug"]


def add(contest, folder, **wanted):
    return contest.do("POST", "/problems", {"id": stage(contest, folder, **wanted), "ready": True, **wanted})


def lineup(contest, user="ann"):
    return [(problem["label"], problem["id"]) for problem in contest.get("", user)["problems"]]


def said(contest):
    return [message["text"] for message in contest.get("/messages", "ann")["messages"]]


def readable(arena, slug, user="ann"):
    return arena.call("GET", f"/v1/problems/{slug}", user=user).status == 200


def test_a_new_problem_is_secret_until_it_is_ready(arena):
    contest = arena.contest("grow", ["ann"])
    contest.play("ann", minute=5)
    paths = (
        "/v1/problems",
        "/v1/contests",
        *(contest.path + t for t in ("", "/leaderboard", "/scoreboard", "/messages")),
    )

    def seen():
        answers = [arena.call("GET", path, user="ann") for path in (*paths, "/v1/problems/novel")]
        answers += [contest.post("ann", problem="novel"), arena.post(user="ann", problem_id="novel")]
        answers.append(contest.call("POST", "/questions", {"text": "?", "problem_id": "novel"}, "ann"))
        return [(answer.status, answer.body) for answer in answers]

    before = seen()
    stage(contest, write_problem(arena.folder / "novel"))
    assert contest.play("judy", problem="novel")["verdict"] == "AC"
    assert contest.call("POST", "/messages", {"text": "!", "problem_id": "novel"}, "judy").status == 404
    assert seen() == before

    contest.do("POST", "/problems", {"id": "novel", "ready": True})
    assert lineup(contest)[2:] == [("C", "novel")]
    assert said(contest) == ["There is a new problem C."]
    contest.play("ann", problem="C", minute=7)
    assert contest.table() == [(1, "ann", 2, 12)]


def test_a_withdrawn_problem_counts_nowhere_and_comes_back_whole(arena):
    contest = arena.contest("shrink", ["ann", "bob"])
    contest.play("ann", WRONG, minute=1)
    id = contest.play("ann", minute=2)["submission_id"]
    contest.play("bob", problem="B", minute=30)
    contest.do("POST", "/questions", {"text": "Is it right?", "problem_id": "A"}, "ann")
    whole = contest.table()

    assert contest.do("DELETE", "/problems/a")["withdrawn"]["submissions"] == 2
    assert contest.table() == contest.table(jury=True) == [(1, "bob", 1, 30), (2, "ann", 0, 0)]
    assert (lineup(contest), contest.get("", "ann")["set_aside"]) == ([("B", "shrink-b")], [])
    assert (readable(arena, "shrink-a"), contest.post("ann").status) == (False, 404)
    assert arena.get(f"/v1/submissions/{id}", "ann")["verdict"] == "AC"
    arena.ok("POST", rejudged(arena, contests=["shrink"], problems=["shrink-a"]) + "/apply")
    assert said(contest)[1:] == ["Problem A is withdrawn, and submissions to it no longer count."]

    archive = zipfile.ZipFile(io.BytesIO(contest.call("GET", "/export").body))
    assert archive.read("grades.csv").decode().splitlines()[:2] == [
        "username,name,team_id,team,status,rank,solved,penalty,B",
        "ann,,ann,ann,official,2,0,0,0",
    ]
    assert b"shrink-a" not in archive.read("event-feed.ndjson") + archive.read("scoreboard.json")
    assert [row.team.id for row in audit(archive.open("event-feed.ndjson")).board.page()] == ["bob", "ann"]
    assert f"sources/withdrawn.shrink-a/ann/{id}-AC/main.py" in archive.namelist()

    assert add(contest, arena.folder / "packages/shrink-a")["added"]["submissions"] == 2
    assert (contest.table(), lineup(contest)) == (whole, [("A", "shrink-a"), ("B", "shrink-b")])


def test_a_replacement_takes_the_place_but_not_the_results(arena):
    contest = arena.contest("swap", ["ann"], scoring="score", weights="A=2")
    contest.play("ann")
    add(contest, write_problem(arena.folder / "b"), replaces="A")  # named like the other problem's label
    assert lineup(contest) == [("A", "b"), ("B", "swap-b")]
    assert arena.get("/v1/problems/swap-b")["version"] == 1
    assert contest.get("/leaderboard")["rows"][0]["score"] == 0
    contest.play("ann")
    assert contest.get("/leaderboard")["rows"][0]["score"] == 200
    arena.at(100)
    contest.do("POST", "/release")
    assert [readable(arena, slug) for slug in ("b", "swap-a")] == [True, False]
    assert contest.do("DELETE")["open_for_practice"] == ["b", "swap-b"]
    assert not readable(arena, "swap-a", "judy")


def test_a_label_outlives_a_withdrawn_problem_of_that_name(arena):
    contest = arena.contest("letters", ["ann"], [write_problem(arena.folder / "letters/Q")])
    contest.play("ann")
    add(contest, write_problem(arena.folder / "letters/mended"), replaces="A", label="Q")
    assert arena.get("/v1/problems/Q", "ann")["slug"] == "mended"
    assert "withdrawn already" in contest.call("DELETE", "/problems/Q").json["message"]


def test_a_withdrawn_problem_opens_with_the_later_contest_that_uses_it(arena):
    first = arena.contest("pulled", ["ann"])
    first.play("ann"), first.do("DELETE", "/problems/A")
    second = arena.contest("reused", ["ann"], [arena.folder / "packages/pulled-a"])
    assert readable(arena, "pulled-a")
    arena.at(100)
    first.do("POST", "/release"), second.do("POST", "/release")
    assert readable(arena, "pulled-a", "outsider")


def test_before_the_start_changes_are_silent_and_an_untried_problem_is_let_go(arena):
    practice = arena.add_problem("lent")
    contest = arena.contest("quiet", ["ann"])
    arena.at(-5)
    add(contest, practice)
    assert not readable(arena, "lent")
    assert contest.do("DELETE", "/problems/C")["withdrawn"]["open_for_practice"]
    wait_for(lambda: readable(arena, "lent"))
    contest.do("DELETE", "/problems/B")
    assert (said(contest), contest.get()["set_aside"], readable(arena, "quiet-b", "judy")) == ([], [], False)


def test_an_added_namesake_leaves_another_contests_problem_alone(arena):
    other = arena.contest("keeper", ["ann"], [write_problem(arena.folder / "keeper/twin")])
    contest = arena.contest("taker", ["ann"])
    twin = write_problem(arena.folder / "taker/twin")
    (twin / "data/secret/hidden01.ans").write_text("0\n")
    assert add(contest, twin)["added"]["id"] == "taker.twin"
    assert [c.play("ann", problem="twin")["verdict"] for c in (other, contest)] == ["AC", "WA"]


def test_a_problem_that_is_withdrawn_during_its_upload_is_not_served(arena):
    contest = arena.contest("raced", ["ann"])
    package = zipped(arena.folder / "packages/raced-a")
    loaders = started_by(arena.process.pid, "loader")
    with ThreadPoolExecutor() as pool:
        try:
            for loader in loaders:
                loader.suspend()
            upload = pool.submit(contest.call, "PUT", "/problems/raced-a", package)
            wait_for(lambda: upload.done() or any(f.stat().st_size for f in arena.data.glob("spool/*/*.zip")))
            contest.do("DELETE", "/problems/A")
        finally:
            for loader in loaders:
                loader.resume()
    assert not readable(arena, "raced-a", "outsider")


@pytest.mark.parametrize(
    ("method", "tail", "body", "cause"),
    [
        ("POST", "", {"id": "lone"}, "already"),
        ("POST", "", {"id": "new", "label": "a"}, "two problems have the label"),
        ("POST", "", {"id": "new", "label": "<b>"}, "label of new"),
        ("POST", "", {"id": "../new"}, "cannot be"),
        ("POST", "", {"id": "new", "weight": "2"}, "weights need"),
        ("POST", "", {"id": "new", "replaces": "Z"}, "no problem Z"),
        ("POST", "", {"id": "new", "ready": True}, "uploaded first"),
        ("DELETE", "/A", None, "only problem"),
        ("DELETE", "/Z", None, "no problem Z"),
    ],
)
def test_a_senseless_change_is_refused_and_changes_nothing(arena, method, tail, body, cause):
    if arena.call("GET", "/v1/contests/firm").status == 404:
        arena.contest("firm", problems=[write_problem(arena.folder / "lone")])
    before = arena.get("/v1/contests/firm")
    assert cause in arena.call(method, f"/v1/contests/firm/problems{tail}", body).json["message"]
    assert arena.get("/v1/contests/firm") == before
