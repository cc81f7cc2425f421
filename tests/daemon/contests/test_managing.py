import io
import json
import zipfile

import pytest

from tests.daemon.contests.arena import Arena, roster, write_scored_problem, zipped
from tests.served import WRONG, wait_for, write_problem


def override(arena, id, **body):
    return arena.ok("POST", f"/v1/submissions/{id}/override", body)


def rejudged(arena, **selection):
    id = arena.ok("POST", "/v1/rejudges", selection)["id"]
    wait_for(lambda: not arena.get(f"/v1/rejudges/{id}")["pending"])
    return f"/v1/rejudges/{id}"


def test_override_ignore_and_disqualify_are_undoable_and_logged(arena):
    contest = arena.contest("hand", ["ann", "bob"])
    wrong = contest.play("ann", WRONG, minute=1)["submission_id"]
    contest.play("ann", minute=10), contest.play("bob", minute=20)
    judged = [(1, "bob", 1, 20), (2, "ann", 1, 30)]
    assert contest.table() == judged
    override(arena, wrong, ignore=True, reason="a printer fault")
    assert contest.table()[0] == (1, "ann", 1, 10)
    override(arena, wrong, verdict="AC")
    arena.ok("POST", rejudged(arena, contests=["hand"]) + "/apply")
    assert contest.table()[0] == (1, "ann", 1, 1)
    override(arena, wrong, clear=True)
    assert contest.table() == judged

    contest.do("PATCH", "/teams/bob", {"disqualified": True})
    assert contest.table() == [(1, "ann", 1, 30)]
    assert contest.post("bob").status == 403
    contest.do("PATCH", "/teams/bob", {"disqualified": False})
    assert contest.table() == judged
    log = contest.get("/log")["log"]
    actions = ["override", "start rejudge", "apply rejudge", "override", "edit team", "edit team"]
    assert [entry["action"] for entry in log][-6:] == actions
    assert "a printer fault" in str(log)


@pytest.mark.parametrize("body", [{}, {"verdict": "IE"}, {"verdict": "AC", "ignore": True}, {"score": "5"}])
def test_a_senseless_override_is_refused(arena, body):
    id = arena.judge(WRONG)["submission_id"]
    assert arena.call("POST", f"/v1/submissions/{id}/override", body).status == 400
    assert arena.get(f"/v1/submissions/{id}")["verdict"] == "WA"


def test_moving_the_start_and_the_end(arena):
    contest = arena.contest("moved", ["ann"])
    contest.play("ann", minute=30), contest.play("ann", problem="B", minute=85)
    contest.do("PATCH", "", {"start_time": "2030-03-17T17:56:40Z"})
    assert contest.table() == [(1, "ann", 1, 20)]
    contest.do("PATCH", "", {"extend": "1h"})
    assert contest.table() == [(1, "ann", 1, 20)], "a frozen result came to light"
    assert contest.play("ann", minute=160)["verdict"] == "AC"
    assert "--early" in contest.call("POST", "/thaw").json["message"]
    contest.do("POST", "/thaw?early=1")
    assert contest.table() == [(1, "ann", 2, 95)]


def test_a_rejudge_shows_the_moves_then_switches_in_one_step(arena):
    package = write_problem(arena.folder / "faulty")
    answer = package / "data/secret/hidden01.ans"
    right = answer.read_text()
    answer.write_text("0\n")
    contest = arena.contest("again", ["ann", "bob"], [package])
    contest.play("bob", minute=5), contest.play("ann", minute=9)
    answer.write_text(right)
    contest.do("PUT", "/problems/faulty", zipped(package))
    contest.play("ann", minute=12)
    before = [(1, "ann", 1, 32), (2, "bob", 0, 0)]
    rejudge = rejudged(arena, problems=["faulty"])
    moves = arena.get(rejudge + "/changes")["moves"]
    assert [(m["team_id"], m["old_rank"], m["new_rank"]) for m in moves] == [("bob", 2, 1), ("ann", 1, 2)]
    assert (contest.table(), contest.get("/messages", "bob")["messages"]) == (before, [])
    arena.ok("POST", rejudge + "/apply")
    board = contest.get("/leaderboard", "bob")
    assert (board["version"], board["my_rank"]) == (2, 1)
    assert [row["results"][0]["first"] for row in board["rows"]] == [True, False]
    assert "A were rejudged" in contest.get("/messages", "bob")["messages"][0]["text"]
    arena.ok("POST", rejudge + "/rollback")
    assert (contest.table(), contest.get("/leaderboard")["version"]) == (before, 3)


def test_a_scored_contest_by_subtask_with_weights(arena):
    problems = [write_scored_problem(arena.folder / "parts"), write_problem(arena.folder / "whole")]
    contest = arena.contest("ioi", ["ann", "bob"], problems, scoring="best-subtasks", weights="B=0.5")
    told = contest.play("ann", "print(6)", minute=1)
    assert ({g["score"] for g in told["groups"]}, told["cases_passed"]) == ({30, 0}, None)
    contest.play("ann", "print(501)", minute=2), contest.play("bob", problem="B")
    id = contest.play("bob", WRONG)["submission_id"]
    assert [row["score"] for row in contest.get("/leaderboard")["rows"]] == [100, 50]
    override(arena, id, score="62.5")
    contest.do("PATCH", "", {"scoring": "best-submission"})
    assert [row["score"] for row in contest.get("/leaderboard")["rows"]] == [112.5, 70]


def test_an_import_is_all_or_nothing_and_repeatable(arena):
    contest = arena.contest("class")
    given = roster("new1+new2", "new3")
    for team in given["teams"]:
        team["organization"] = "The same new school"

    def counts(**more):
        done = contest.do("POST", "/teams", {"roster": given, **more})
        return done["teams_added"], done["teams_unchanged"], sum(login["new"] for login in done["logins"])

    broken = given | {"logins": [*given["logins"], {"username": "no good", "team_id": "new3", "line": 7}]}
    assert "line 7" in contest.call("POST", "/teams", {"roster": broken}).json["message"]
    assert counts(dry_run=True) == (2, 0, 3)
    assert arena.sql("SELECT * FROM accounts WHERE name LIKE 'new_'") == contest.table() == []
    assert counts() == (2, 0, 3)
    contest.do("PATCH", "/teams/new2", {"hidden": True})
    assert counts() == (0, 2, 0)
    assert contest.table() == [(1, "new3", 0, 0)]
    contest.do("POST", "/teams", {"roster": roster("new1+new3")})
    assert [len(team["members"]) for team in contest.get("/teams")["teams"]] == [3]


def test_an_import_grants_an_existing_account_nothing(arena):
    contest = arena.contest("roles", ["ann"])
    promoted = {"teams": [], "logins": [{"username": "ann", "role": "admin", "line": 2}]}
    assert "line 2: ann exists" in contest.call("POST", "/teams", {"roster": promoted}).json["message"]
    assert arena.get("/v1/me", "ann")["role"] == "contestant"


def test_logins_are_linked_to_unix_users_only_on_request(arena):
    contest = arena.contest("shells")
    assert "--link-unix-users" in str(contest.do("POST", "/teams", {"roster": roster("nobody")})["notes"])
    assert arena.get("/v1/me", "nobody")["uid"] is None
    contest.do("POST", "/teams", {"roster": roster("nobody"), "link_unix_users": True})
    assert arena.get("/v1/me", "nobody")["uid"] is not None


def test_deleting_users_and_contests_takes_their_data(arena):
    contest = arena.contest("gone", ["solo", "pair1+pair2"])
    contest.play("solo"), contest.play("pair1")
    contest.do("POST", "/questions", {"text": "private"}, "solo")
    assert len(contest.table()) == 2
    arena.ok("DELETE", "/v1/users/solo"), arena.ok("DELETE", "/v1/users/pair1")
    assert (contest.table(), contest.get("/messages")["messages"]) == ([(1, "pair1", 0, 0)], [])
    contest.play("pair2")
    assert contest.do("DELETE") == {"id": "gone", "submissions": 1, "open_for_practice": []}
    for table in "submissions", "teams", "members", "messages", "contest_problems":
        assert arena.sql(f"SELECT * FROM {table} WHERE contest = 'gone'") == []
    assert arena.call("GET", "/v1/problems/gone-a", user="pair2").status == 404
    assert arena.contest("gone", ["bob"]).table() == [(1, "bob", 0, 0)]


def test_a_deletion_that_is_cut_short_can_only_be_finished():
    arena = Arena()
    *python, script = usual = arena.command
    arena.command = (
        *python,
        f"import os, judged.store.contests as c; c.delete = lambda *_: os._exit(9){script}",
    )
    with arena:
        contest = arena.contest("half", ["ann"])
        contest.play("ann")
        with pytest.raises(ConnectionError):
            contest.call("DELETE")
        assert arena.process.wait(120) == 9
        arena.command = usual
        arena.start()
        assert contest.get("/log")["log"][-1]["action"] == "begin deleting"
        assert [arena.call("GET", p, user="ann").status for p in (contest.path, "/v1/problems/half-a")] == [
            404
        ] * 2
        again = {"id": "half", "settings": {"duration": "1h"}, "problems": [{"id": "half-a", "label": "A"}]}
        answers = (
            contest.call("GET", "/export"),
            contest.call("POST", "/open", {}),
            arena.call("POST", "/v1/contests", again),
        )
        assert all("partly deleted" in answer.json["message"] for answer in answers)
        contest.do("DELETE")
        assert arena.contest("half", ["bob"]).table() == [(1, "bob", 0, 0)]


def test_deleting_a_contest_brings_back_the_practice_problem_that_it_replaced(arena):
    write_problem(arena.problems / "namesake")
    wait_for(lambda: arena.call("GET", "/v1/problems/namesake").status == 200)
    secret = write_problem(arena.folder / "secret/namesake")
    (secret / "statement/problem.en.md").write_text("A secret.")
    arena.contest("borrowed", problems=[secret]).do("DELETE")

    def statement():
        answer = arena.call("GET", "/v1/problems/namesake", user="ann")
        return answer.status == 200 and answer.json["statement"]["text"]

    assert wait_for(statement) == "Add two numbers.\n"


def test_deleting_a_contest_does_not_open_a_later_ones_problem_of_the_same_name(arena):
    folder = arena.add_problem("weekly")
    first = arena.contest("thursday", problems=[folder])
    (folder / "statement/problem.en.md").write_text("A secret.")
    second = arena.contest("sunday", problems=[folder])
    assert "sunday has a secret problem" in first.call("DELETE").json["message"]
    assert first.get()["id"] == "thursday"
    second.do("DELETE"), first.do("DELETE")


def test_filters_know_a_problem_by_its_label_and_its_own_name(arena):
    arena.contest("spring", problems=[write_problem(arena.folder / "spring/task")])
    contest = arena.contest("summer", ["ann"], [write_problem(arena.folder / "summer/task", secrets=1)])
    assert contest.play("ann")["problem_id"] == "summer.task"
    for name in "a", "task":
        for user, everyone in ("ann", 0), ("judy", 1):
            path = f"/v1/submissions?contest_id=Summer&problem_id={name}&all={everyone}"
            assert len(arena.get(path, user)["submissions"]) == 1
        assert (
            arena.ok("POST", rejudged(arena, contests=["Summer"], problems=[name]) + "/apply")["total"] == 1
        )
    assert "start rejudge" in [entry["action"] for entry in contest.get("/log")["log"]]


def test_questions_answers_and_announcements(arena):
    contest = arena.contest("talk", ["ann", "bob"])

    def seen(user):
        return [(m["text"], m["question"]) for m in contest.get("/messages", user)["messages"]]

    asked = contest.do("POST", "/questions", {"text": "Is n > 0?", "problem_id": "b"}, "ann")
    contest.do("POST", "/messages", {"text": "No comment", "reply_to": asked["id"]}, "judy")
    assert (seen("ann"), seen("bob")) == ([("Is n > 0?", None), ("No comment", "Is n > 0?")], [])
    with arena.request("GET", contest.path + "/stream", user="bob") as stream:
        assert stream.readline() == b"event: standings\n"
        contest.do("POST", "/messages", {"text": "Yes", "reply_to": asked["id"], "everyone": True}, "judy")
        assert json.loads(next(line for line in stream if b'"text"' in line)[6:])["problem_id"] == "talk-b"
    assert seen("bob") == [("Yes", "Is n > 0?")]
    assert [len(contest.do("POST", "/messages/unread", user="bob")["messages"]) for _ in "12"] == [1, 0]
    assert contest.call("GET", "/messages", user="outsider").status == 403
    assert contest.call("POST", "/messages", {"text": "forged"}, "ann").status == 403
    assert contest.call("POST", "/questions", {"text": "x" * 4001}, "ann").status == 400
    assert [contest.call("POST", "/questions", {"text": "?"}, "bob").status for _ in range(21)][-2:] == [
        201,
        429,
    ]


def test_an_export_keeps_file_names_plain_and_is_final_only_when_all_is_judged(arena):
    contest = arena.contest("names", ["ann"])
    files = {"-r f;$(x)*.py": "cHJpbnQoMyk="}
    id = contest.play("ann", None, files=files)["submission_id"]

    def exported():
        archive = zipfile.ZipFile(io.BytesIO(contest.call("GET", "/export").body))
        return archive.namelist(), json.loads(archive.read("scoreboard.json"))["state"]

    names, state = exported()
    assert f"sources/A/ann/{id}-WA/_r_f___x__.py" in names
    assert state["finalized"] is None
    arena.at(100)
    assert exported()[1]["finalized"] is not None
    assert [(entry["author"], entry["problem"]) for entry in contest.get("/sources", "judy")] == [
        ("ann", "A")
    ]
