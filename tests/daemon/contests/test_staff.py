"""A contest's own jury can run its day, and learns nothing of another contest."""

import pytest

from tests.daemon.contests.arena import roster, write_scored_problem, zipped
from tests.daemon.contests.test_managing import rejudged
from tests.served import WRONG, wait_for


@pytest.fixture(scope="module")
def two(arena):
    ours, theirs = arena.contest("ours", ["ours1", "both"]), arena.contest("theirs", ["theirs1", "both"])
    arena.ok("POST", "/v1/users", {"name": "june"})
    assert "june" in arena.cli("contest", "staff", "ours", "--jury", "june").stdout
    ids = [contest.play(f"{contest.id}1", WRONG, minute=85)["submission_id"] for contest in (ours, theirs)]
    return ours, theirs, *ids


def day(contest, id):
    """Each thing that a jury does, with the status that it gets in its own contest."""
    package = zipped(contest.arena.folder / "packages" / f"{contest.id}-a")
    return [
        ("GET", f"/v1/submissions/{id}", None, 200),
        ("GET", f"/v1/submissions/{id}/source", None, 200),
        ("GET", f"/v1/submissions?all=1&contest_id={contest.id}", None, 200),
        ("GET", f"/v1/problems/{contest.id}-a", None, 200),
        ("GET", f"{contest.path}/leaderboard?jury=1", None, 200),
        ("GET", f"{contest.path}/messages", None, 200),
        ("GET", f"{contest.path}/teams", None, 200),
        ("GET", f"{contest.path}/sources", None, 200),
        ("GET", f"{contest.path}/export", None, 200),
        ("GET", f"{contest.path}/log", None, 200),
        ("POST", f"{contest.path}/messages", {"text": "Hello."}, 201),
        ("POST", f"/v1/submissions/{id}/override", {"ignore": True}, 200),
        ("POST", f"/v1/submissions/{id}/retry", None, 409),
        ("PATCH", contest.path, {"extend": "1m"}, 200),
        ("PATCH", f"{contest.path}/teams/{contest.id}1", {"extra_time": "5m"}, 200),
        ("PUT", f"{contest.path}/problems/{contest.id}-a", package, 200),
        ("POST", f"{contest.path}/thaw?undo=1", None, 200),
        ("POST", f"/v1/users/{contest.id}1/password", {}, 200),
    ]


def test_a_jury_does_in_its_contest_what_it_cannot_in_another(arena, two):
    ours, theirs, our_id, their_id = two
    for method, path, body, status in day(ours, our_id):
        assert arena.call(method, path, body, "june").status == status, path
    for method, path, body, _ in day(theirs, their_id):
        assert arena.call(method, path, body, "june").status in (403, 404), path
    assert [
        one["slug"] for one in arena.get("/v1/problems", "june")["problems"] if "theirs" in one["slug"]
    ] == []


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "/v1/submissions?all=1", None),
        ("GET", "/v1/status", None),
        ("DELETE", "/v1/contests/ours", None),
        ("POST", "/v1/contests/ours/problems", {"id": "theirs-a"}),
        ("POST", "/v1/contests/ours/teams", {"roster": roster("theirs1")}),
        ("PUT", "/v1/contests/ours/staff/ours1", {"role": "jury"}),
        ("POST", "/v1/users/both/password", {}),  # who also plays in the other contest
        ("POST", "/v1/users/judy/password", {}),
        ("POST", "/v1/users/root/password", {}),
        ("POST", "/v1/rejudges", {"verdicts": ["WA"]}),
        ("POST", "/v1/rejudges", {"contests": ["ours", "theirs"]}),
        ("POST", "/v1/dead-letters/retry", None),
    ],
)
def test_a_jury_cannot_reach_past_its_contest(arena, two, method, path, body):
    assert arena.call(method, path, body, "june").status == 403


def test_a_jury_rejudges_its_own_contest_alone(arena, two):
    _, _, our_id, their_id = two
    foreign = rejudged(arena, contests=["theirs"])
    assert arena.call("POST", "/v1/rejudges", {"ids": [their_id]}, "june").status == 403
    id = arena.ok("POST", "/v1/rejudges", {"ids": [our_id]}, "june")["id"]
    wait_for(lambda: not arena.get(f"/v1/rejudges/{id}", "june")["pending"])
    assert [one["id"] for one in arena.get("/v1/rejudges", "june")["rejudges"]] == [id]
    assert {
        arena.call("POST", f"{foreign}/{action}", user="june").status for action in ("apply", "cancel")
    } == {403}
    assert arena.ok("POST", f"/v1/rejudges/{id}/apply", user="june")["state"] == "applied"
    arena.ok("POST", f"{foreign}/cancel")


def test_a_team_sees_the_reason_for_a_ruling_until_it_is_cleared(arena, two):
    path = f"/v1/submissions/{two[2]}"
    arena.ok("POST", f"{path}/override", {"verdict": "AC", "reason": "Test 3 was wrong."}, "june")
    assert arena.get(path, "ours1")["reason"] == "Test 3 was wrong."
    assert "Test 3 was wrong." in arena.cli("show", two[2], "--as", "ours1").stdout
    arena.ok("POST", f"{path}/override", {"clear": True}, "june")
    assert arena.get(path, "ours1")["reason"] is None


def test_an_imported_judge_is_of_that_contest_alone_and_no_class_list_resets_them(arena, two):
    ours, theirs, *_ = two
    judges = {"teams": [], "logins": [{"username": "jo", "role": "jury"}]}
    assert ours.do("POST", "/teams", {"roster": judges})["logins"][0]["password"]
    assert [contest.call("GET", "/teams", user="jo").status for contest in (ours, theirs)] == [200, 403]
    again = theirs.do("POST", "/teams", {"roster": roster("jo"), "passwords": "all"})
    assert again["logins"][0]["password"] is None
    arena.cli("contest", "staff", "ours", "--remove", "jo", check=True)
    assert ours.call("GET", "/teams", user="jo").status == 403


def test_a_question_that_is_sent_again_with_its_key_is_stored_once(two):
    ours = two[0]
    ours.arena.at(10)
    ids = [ours.do("POST", "/questions", {"text": "Why?", "key": key}, "ours1")["id"] for key in "aab"]
    assert ids[0] == ids[1] != ids[2]


def test_a_jurys_own_solution_is_kept_from_whoever_is_no_longer_on_it(arena):
    contest = arena.contest("former", ["former1"])
    arena.ok("POST", "/v1/users", {"name": "fay"})
    contest.do("PUT", "/staff/fay", {"role": "jury"})
    source = f"/v1/submissions/{contest.play('fay')['submission_id']}/source"
    assert arena.call("GET", source, user="fay").status == 200
    contest.do("DELETE", "/staff/fay")  # a campus sign-in leaves the account with as little
    assert arena.call("GET", source, user="fay").status == 404
    assert arena.get("/v1/submissions", "fay")["submissions"] == []


def test_an_override_gives_the_full_score_of_the_mended_package(arena):
    package = write_scored_problem(arena.folder / "packages/mended-a")
    contest = arena.contest("mended", ["mended1"], [package], scoring="best-submission")
    id = contest.play("mended1", WRONG, minute=5)["submission_id"]
    (package / "data/secret/large/test_group.yaml").write_text("max_score: 90\n")
    (package / "data/secret/test_group.yaml").write_text("max_score: 120\n")
    contest.do("PUT", "/problems/A", zipped(package))
    arena.ok("POST", rejudged(arena, contests=["mended"]) + "/apply")
    ruled = arena.ok("POST", f"/v1/submissions/{id}/override", {"verdict": "AC"})
    assert (ruled["score"], ruled["max_score"], ruled["problem_version"]) == (120, 120, 2)
    [row] = contest.get("/leaderboard")["rows"]
    assert (row["solved"], row["score"]) == (1, 120)
