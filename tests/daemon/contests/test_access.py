import pytest

from tests.daemon.contests.arena import Arena
from tests.served import RIGHT, RIGHT_IN_C, RIGHT_ON_SAMPLES, SECRET, WRONG, wait_for, write_problem


def slugs(arena, user):
    return [problem["slug"] for problem in arena.get("/v1/problems", user)["problems"]]


def test_before_the_start_no_path_leads_to_a_problem_even_in_the_practice_folder(arena):
    folder = write_problem(arena.problems / "covert")
    wait_for(lambda: "covert" in slugs(arena, "ann"))
    contest = arena.contest("early", ["ann"], [folder])
    arena.at(-0.001)
    answers = [
        arena.call("GET", path, user="ann")
        for path in (
            "/v1/problems",
            "/v1/contests",
            *(contest.path + t for t in ("", "/leaderboard", "/scoreboard")),
        )
    ]
    assert all(answer.status == 200 and b"covert" not in answer.body for answer in answers)
    for path in "/v1/problems/covert", "/v1/problems/covert/files/samples/1.in":
        assert arena.call("GET", path, user="ann").status == 404
    for mode in "submit", "run":
        real, invented = (arena.post(user="ann", problem_id=slug, mode=mode) for slug in ("covert", "absent"))
        assert (real.status, real.body.replace(b"covert", b"absent")) == (404, invented.body)
        real, invented = (contest.post("ann", problem=slug, mode=mode) for slug in ("covert", "absent"))
        assert (real.status, real.body) == (403, invented.body)
    assert contest.play("judy")["verdict"] == "AC"
    arena.at(0)
    assert "covert" in slugs(arena, "ann")
    assert "covert" not in slugs(arena, "outsider")


def test_a_start_time_left_over_from_another_year_gives_no_problem_away(arena):
    contest = arena.contest("stale", ["ann"], start_time="2023-01-01T12:00:00Z")
    for tail in "", "/leaderboard", "/scoreboard":
        assert "stale-a" not in str(contest.get(tail, "ann"))
    assert arena.call("GET", "/v1/problems/stale-a", user="ann").status == 404


def test_a_draft_is_known_to_the_jury_alone(arena):
    draft = {"id": "rough", "settings": {"duration": "1h", "start_time": "-1m", "open_registration": True}}
    arena.ok("POST", "/v1/contests", draft | {"problems": [{"id": "unsent", "label": "A"}]})
    assert arena.call("GET", "/v1/contests/rough", user="ann").status == 404
    assert arena.get("/v1/contests/rough", "judy")["draft"]
    assert "uploaded first" in arena.call("POST", "/v1/contests/rough/open", {}).json["message"]


def test_the_window_registration_and_release(arena):
    contest = arena.contest("window", ["ann", "bob"])
    contest.do("PATCH", "/teams/bob", {"extra_time": "10m"})
    assert contest.post("outsider").json["error"] == "not_registered"
    assert "--contest window" in arena.post(user="ann", problem_id="window-a").json["message"]
    assert "add --contest" in arena.post(user="ann", problem_id="A").json["message"]
    assert contest.play("ann", minute=99.9999)["verdict"] == "AC"
    arena.at(100)
    assert contest.post("ann").json["error"] == "ended"
    assert contest.play("bob", minute=109)["verdict"] == "AC"
    assert contest.call("POST", "/release").status == 409
    assert arena.post(user="ann", problem_id="window-a").status == 403
    arena.at(110)
    assert contest.post("bob").json["error"] == "ended"
    assert arena.post(user="outsider", problem_id="window-a").status == 404
    contest.do("POST", "/release")
    assert arena.judge(user="outsider", problem_id="window-a")["verdict"] == "AC"
    assert contest.table(jury=True) == [(1, "ann", 1, 99), (2, "bob", 1, 109)]
    assert contest.call("PATCH", "", {"extend": "1h"}).status == 409


def test_a_late_hand_in(arena):
    contest = arena.contest("tardy", ["Lee", "bob"])
    assert contest.call("PATCH", "/teams/lee", {"end_time": "+30m"}).status == 400
    arena.at(500)
    assert contest.do("PATCH", "/teams/lee", {"end_time": "+30m"})["extra_ms"] == 430 * 60_000
    assert (contest.play("Lee", minute=529)["verdict"], contest.post("bob").json["error"]) == ("AC", "ended")
    assert contest.table(jury=True)[0] == (1, "Lee", 1, 529)


def test_a_retry_after_the_deadline_is_still_the_same_submission(arena):
    contest = arena.contest("retry", ["ann"])
    first = contest.post("ann", key="k").json["submission_id"]
    arena.at(101)
    assert contest.post("ann", key="k").json["submission_id"] == first


def test_jury_submissions_and_sample_runs_never_count(arena):
    contest = arena.contest("counting", ["ann", "judy"])
    contest.play("judy")
    assert contest.play("ann", WRONG, mode="run")["verdict"] == "WA"
    assert contest.play("ann", RIGHT, mode="run")["verdict"] == "AC"
    rows = contest.get("/leaderboard")["rows"]
    assert [(row["solved"], row["results"][0]["judged"]) for row in rows] == [(0, 0), (0, 0)]


def test_feedback_is_the_verdict_alone_unless_the_contest_says_more(arena):
    contest = arena.contest("terse", ["ann"])
    id = contest.post("ann", RIGHT_ON_SAMPLES).json["submission_id"]
    events = list(arena.events(id, "ann"))
    assert "case_result" not in dict(events)
    told = events[-1][1]
    assert told["verdict"] == "WA"
    assert [told[key] for key in ("cases_passed", "cases_total", "failed_case", "runtime_ms")] == [None] * 4
    contest.do("PATCH", "", {"feedback": "full"})
    assert SECRET in str(arena.get(f"/v1/submissions/{id}", "ann"))


def test_teammates_share_their_submissions_and_rivals_do_not(arena):
    contest = arena.contest("mates", ["ann+bob", "cy"])
    id = contest.play("ann")["submission_id"]
    statuses = [arena.call("GET", f"/v1/submissions/{id}/source", user=user).status for user in ("bob", "cy")]
    assert statuses == [200, 404]
    assert [s["user"] for s in arena.get("/v1/submissions?contest_id=mates", "bob")["submissions"]] == ["ann"]
    assert contest.get("/leaderboard", "bob")["my_rank"] == 1


def test_only_the_allowed_languages(arena):
    contest = arena.contest("langs", ["ann"], languages="Python")
    assert "use python3" in contest.post("ann", RIGHT_IN_C, language="c").json["message"]
    assert contest.call("PATCH", "", {"languages": "cobol"}).status == 400


def test_language_multipliers_stretch_the_limit():
    with Arena(real=True) as arena:
        tight = write_problem(arena.folder / "tight", secrets=1, settings="limits: {time_limit: 0.1}\n")
        busy = "import time\nwhile time.process_time() < 0.25: pass\n" + RIGHT
        contest = arena.contest("stretch", ["ann"], [tight])
        assert contest.play("ann", busy)["verdict"] == "TLE"
        contest.do("PATCH", "", {"language_multipliers": "python=50"})
        assert contest.play("ann", busy)["verdict"] == "AC"


def test_open_registration_makes_a_team_of_ones_own(arena):
    contest = arena.contest("free", open_registration="yes")
    named_alike = {"teams": [{"id": "dee"}], "logins": [{"username": "ann", "team_id": "dee"}]}
    contest.do("POST", "/teams", {"roster": named_alike})
    assert contest.table() == [(1, "dee", 0, 0)]
    team = contest.play("dee")["team_id"]
    assert contest.table() == [(1, team, 1, 0), (2, "dee", 0, 0)]


def test_two_contests_keep_different_problems_of_one_name_apart(arena):
    first = arena.contest("week1", ["ann"], [write_problem(arena.folder / "one/task")])
    other = write_problem(arena.folder / "two/task")
    (other / "data/secret/hidden01.ans").write_text("0\n")
    second = arena.contest("week2", ["ann"], [other])
    assert [c.play("ann", problem="task")["verdict"] for c in (first, second)] == ["AC", "WA"]


def test_a_problem_stays_closed_until_every_contest_that_holds_it_has_released_it(arena):
    shared = [write_problem(arena.folder / "twice")]
    monday = arena.contest("monday", ["ann"], shared)
    arena.contest("friday", ["bob"], shared, start_time="2031-01-01T00:00Z")
    arena.at(100)
    monday.do("POST", "/release")
    assert "twice" not in slugs(arena, "bob")


@pytest.mark.parametrize(
    "tail", ["/leaderboard?jury=1", "/scoreboard?jury=1", "/stream?jury=1", "/sources", "/export"]
)
def test_contestants_are_refused_the_jurys_views(arena, tail):
    if arena.call("GET", "/v1/contests/closed").status == 404:
        arena.contest("closed", ["ann"])
    assert arena.call("GET", "/v1/contests/closed" + tail, user="ann").status == 403


def test_limits_are_per_team_and_a_changed_toolchain_holds_its_jobs():
    arena = Arena(real=True, submissions_per_minute=3)
    profiles = arena.folder / "config/judge/languages"
    profiles.mkdir(parents=True)
    arena.environment["XDG_CONFIG_HOME"] = str(arena.folder / "config")
    with arena:
        contest = arena.contest("pinned", ["ann+bob", "cy"])
        assert [contest.post(user).status for user in ("ann", "bob", "ann", "bob", "cy")] == [202] * 3 + [
            429,
            202,
        ]
        arena.stop()
        (profiles / "c.toml").write_text('[variables]\nflags = "-O1"\n')
        arena.start()
        id = contest.post("cy", RIGHT_IN_C, language="c").json["submission_id"]
        assert "c toolchain has changed" in str(wait_for(lambda: arena.status()["held"]))
        assert contest.play("cy", problem="B")["verdict"] == "AC"
        assert arena.get(f"/v1/submissions/{id}", "cy")["status"] == "Queued"
        assert contest.do("POST", "/accept-toolchains") == {"changed": ["c"]}
        assert arena.verdict(id)["verdict"] == "AC"

        before = arena.verdict(id)["toolchain"]
        (profiles / "c.toml").write_text("[variables")
        assert "c.toml" in contest.call("POST", "/accept-toolchains").json["message"]
        assert contest.play("ann", RIGHT_IN_C, language="c")["toolchain"] == before
        (profiles / "c.toml").write_text('[variables]\nflags = "-O0"\n')
        assert contest.do("POST", "/accept-toolchains") == {"changed": ["c"]}, "with no restart"
        after = contest.play("ann", RIGHT_IN_C, language="c")
        assert (after["verdict"], after["toolchain"] != before) == ("AC", True)


def test_a_forgotten_contest_flag_does_not_reach_last_weeks_problem_of_that_name(arena):
    earlier = arena.contest("lastweek", problems=[write_problem(arena.folder / "lastweek/exercise")])
    arena.at(100)
    earlier.do("POST", "/release")
    arena.contest("thisweek", ["ann"], [write_problem(arena.folder / "thisweek/exercise", secrets=1)])
    assert "--contest thisweek" in arena.post(user="ann", problem_id="exercise").json["message"]
    assert arena.judge(user="outsider", problem_id="exercise")["verdict"] == "AC"
