import json

from tests.daemon.contests.arena import write_scored_problem


def test_rivals_never_see_logins(arena):
    cup = arena.contest("hush", ["ulla", "vito"], open_registration=True)
    cup.do("POST", "/teams", {"roster": {"teams": [{"id": "vito", "name": "Vipers"}], "logins": []}})
    cup.do("POST", "/questions", {"text": "May I?"}, "walt")
    for path in "/leaderboard", "/leaderboard?limit=1", "/scoreboard":
        seen = json.dumps(cup.get(path, "ulla"))
        assert "vito" not in seen
        assert "walt" not in seen
    mine = cup.get("/leaderboard", "ulla")
    assert mine["my_row"]["team_id"] == "ulla"
    assert "Vipers" in [row["name"] for row in mine["rows"]]
    assert sorted(team for _, team, *_ in cup.table("judy")) == ["ulla", "vito", "walt"]


def test_details_are_kept_and_a_mistaken_team_can_go(arena):
    cup = arena.contest("reg")
    team = {"id": "t1", "groups": ["n"], "icpc_id": "501", "seat": "B7", "organization_id": "u"}
    login = {"username": "rae", "team_id": "t1", "student_number": "77", "email": "r@x.edu", "section": "B"}
    rosters = [
        {"teams": [team, {"id": "t2"}], "logins": [login]},
        {"teams": [{"id": "t1"}], "logins": [{"username": "rae", "team_id": "t1", "name": "Rae"}]},
        {
            "teams": [],
            "logins": [],
            "organizations": [{"id": "u", "name": "Uni"}],
            "groups": [{"id": "n", "name": "North"}],
        },
    ]
    for roster in rosters:
        cup.do("POST", "/teams", {"roster": roster, "passwords": "none"})
    first, _ = cup.get("/teams")["teams"]
    assert first["team"].items() >= (team | {"organization": "Uni"}).items()
    assert first["members"] == [login | {"name": "Rae"}]
    assert [row["team_id"] for row in cup.get("/leaderboard?group=North", "rae")["rows"]] == ["t1"]
    cup.play("rae", minute=1)
    assert cup.call("DELETE", "/teams/rae").status == 409
    cup.do("DELETE", "/teams/t2")
    assert cup.table() == [(1, "t1", 1, 1)]


def test_raising_a_score_never_lowers_a_total(arena):
    problem = write_scored_problem(arena.folder / "packages/raised")
    cup = arena.contest("raised", ["ann"], [problem], scoring="best-subtasks")
    small = cup.play("ann", "print(6 if input()[1] == ' ' else 3)", minute=1)
    cup.play("ann", "print(501)", minute=2)
    totals = [cup.get("/leaderboard")["rows"][0]["score"]]
    for score in "35", "40", "10":
        arena.ok("POST", f"/v1/submissions/{small['submission_id']}/override", {"score": score})
        totals.append(cup.get("/leaderboard")["rows"][0]["score"])
    assert totals == [100, 100, 100, 70]
