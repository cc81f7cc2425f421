"""A term on a real daemon: class lists, assistants, private results, late work and the grade book."""

import base64
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.daemon.contests.arena import START, roster
from tests.served import RIGHT, WRONG, wait_for
from tests.web.site import PASSWORD, Site

LATE = [{"until": "1h", "credit": 0.8}, {"until": "2h", "credit": 0.5}]


@pytest.fixture(scope="module")
def campus():
    with Site() as site:
        yield site


def enrol(campus, course, *students):
    wanted = {"students": {"roster": roster(*students), "passwords": "none"}}
    return campus.ok("PUT", f"/v1/courses/{course}", wanted)


def assignment(campus, id, course, **settings):
    return campus.contest(id, course=course, **{"scoring": "score", "freeze": "0"} | settings)


def marks(campus, course, user=None):
    rows = campus.get(f"/v1/courses/{course}/grades", user)["rows"]
    return {row["student"]["username"]: [one["mark"] for one in row["grades"]] for row in rows}


def test_one_class_list_serves_every_assignment_as_students_come_and_go(campus):
    enrol(campus, "flow", "ann", "bo")
    one, two = assignment(campus, "flow1", "FLOW"), assignment(campus, "flow2", "flow", duration="3h")
    one.play("ann")
    one.do("POST", "/extensions", {"students": ["bo"], "extra_time": "1d"})
    assert one.post("cy").status == 404
    assert "drop` takes them off: ann" in enrol(campus, "flow", "bo", "cy")["notes"][0]
    two.play("cy")
    assert marks(campus, "flow") == {"ann": [100, None], "bo": [None, None], "cy": [None, 100]}

    campus.ok("POST", "/v1/courses/flow/drop", {"students": ["ann", "bo"]})
    assert (one.post("ann").status, list(marks(campus, "flow"))) == (404, ["cy"])
    enrol(campus, "flow", "ann", "bo")
    assert marks(campus, "flow")["ann"] == [100, None]
    assert one.get(user="bo")["my_team"]["extra_ms"] == 86_400_000

    assert b"judge course enrol" in one.call("POST", "/teams", {"roster": roster("di")}).body
    assert one.call("DELETE", "/teams/bo").status == campus.call("DELETE", "/v1/courses/flow").status == 409
    assert not any(":" in contest["id"] for contest in campus.get("/v1/contests")["contests"])
    assert campus.call("DELETE", "/v1/contests/course:flow").status == 404


def test_nobody_loses_or_gains_a_mark_by_changing_partners(campus):
    enrol(campus, "pairs", "pa+pb", "pc")
    one, two, three = (assignment(campus, f"pairs{n}", "pairs") for n in (1, 2, 3))
    one.play("pa")
    (four := assignment(campus, "pairs4", "pairs")).play("pc")
    three.do("POST", "/teams", {"roster": roster("pb"), "passwords": "none"})
    enrol(campus, "pairs", "pa", "pc+pb")
    two.play("pc")
    three.play("pb")
    found = marks(campus, "pairs")
    assert [found[name][:3] for name in found] == [[100, None, None], [100, 100, 100], [None, 100, None]]
    assert four.get("/grade", "pb")["mark"] is None


def test_a_student_who_comes_back_finds_their_own_work_whoever_their_partner_is_now(campus):
    enrol(campus, "back", "ba", "bb")
    lab = assignment(campus, "back1", "back")
    lab.play("ba", WRONG)
    lab.play("bb")
    campus.ok("POST", "/v1/courses/back/drop", {"students": ["ba"]})
    enrol(campus, "back", "bb+ba")
    assert marks(campus, "back") == {"ba": [0], "bb": [100]}


def test_a_late_joiner_shares_only_later_marks_and_a_partner_who_comes_back_keeps_theirs(campus):
    enrol(campus, "join", "ja+jb")
    one, two = assignment(campus, "join1", "join"), assignment(campus, "join2", "join", duration="3h")
    one.play("ja")
    campus.ok("POST", "/v1/courses/join/drop", {"students": ["jb"]})
    for _ in range(2):
        enrol(campus, "join", "ja+jb+jc")
    two.play("ja")
    assert marks(campus, "join") == {"ja": [100, 100], "jb": [100, 100], "jc": [None, 100]}
    one.play("jc", WRONG)
    assert [mark for mark, _ in marks(campus, "join").values()] == [100, 100, 0]


def test_a_mark_or_an_extension_goes_to_the_student_and_not_to_a_team_that_they_left(campus):
    enrol(campus, "left", "ma", "mb")
    lab = assignment(campus, "left1", "left")
    lab.play("mb", WRONG)  # which keeps the team `mb`
    lab.do("POST", "/teams", {"roster": roster("ma+mb"), "passwords": "none"})
    lab.do("PUT", "/marks/mb", {"mark": 70})
    lab.do("POST", "/extensions", {"students": ["mb"], "extra_time": "1h"})
    assert marks(campus, "left") == {"ma": [70], "mb": [70]}
    assert lab.get("/grade", "mb")["extra_ms"] == 3_600_000


def test_new_pairs_change_no_final_mark_and_name_whoever_loses_an_extension(campus):
    enrol(campus, "kept", "ka", "kb")
    lab = assignment(campus, "kept1", "kept")
    lab.do("PUT", "/marks/kb", {"mark": 70})
    for pair in "ka+kb", "kb+ka":
        refused = lab.call("POST", "/teams", {"roster": roster(pair), "passwords": "none"})
        assert b"kb has a final mark" in refused.body
    assert marks(campus, "kept") == {"ka": [None], "kb": [70]}
    lab.do("PUT", "/marks/kb", {})
    lab.do("POST", "/extensions", {"students": ["kb"], "extra_time": "1h"})
    notes = lab.do("POST", "/teams", {"roster": roster("ka+kb"), "passwords": "none"})["notes"]
    assert "Lose the extra time of the team that they leave: kb" in notes


_HELD_IN_INTAKE = """
import asyncio, pathlib, judged.services.intake as intake
async def held(*arguments, checked=intake.Intake._checked, gate=pathlib.Path({!r})):
    gate.touch()
    while gate.exists():
        await asyncio.sleep(0.02)
    return await checked(*arguments)
intake.Intake._checked = held
"""


def test_a_submission_on_its_way_does_not_bring_back_whoever_is_taken_out(tmp_path):
    site, gate = Site(), tmp_path / "gate"
    site.command = (*site.command[:2], _HELD_IN_INTAKE.format(str(gate)) + site.command[2])
    with site, ThreadPoolExecutor() as pool:
        enrol(site, "gone", "ga")
        lab = assignment(site, "gone1", "gone", private_results=False, public_scoreboard=True)
        cup = site.contest("cup", ["ga"])
        for contest, removal in [
            (lab, ("POST", "/v1/courses/gone/drop", {"students": ["ga"]})),
            (cup, ("DELETE", "/v1/contests/cup/teams/ga")),
        ]:
            answer = pool.submit(contest.post, "ga")
            wait_for(gate.exists)
            site.ok(*removal)
            gate.unlink()
            assert (answer.result().status, contest.get("/teams")["teams"]) == (403, [])


def test_an_assistant_is_the_jury_of_that_course_alone(campus):
    enrol(campus, "own", "own-student")
    enrol(campus, "other", "other-student")
    before, loose = assignment(campus, "own1", "own"), campus.contest("loose")
    campus.ok("POST", "/v1/users", {"name": "tam"})
    campus.ok("PUT", "/v1/courses/own/staff/tam")
    after, foreign = assignment(campus, "own2", "own"), assignment(campus, "other1", "other")
    assert [one.call("GET", "/teams", user="tam").status for one in (before, after, foreign)] == [
        200,
        200,
        403,
    ]
    assert list(marks(campus, "own", "tam")) == ["own-student"]
    assert [course["id"] for course in campus.get("/v1/courses", "tam")["courses"]] == ["own"]
    assert campus.call("GET", "/v1/courses/other/grades", user="tam").status == 403
    assert campus.call("GET", "/v1/courses/own/grades", user="own-student").status == 403
    assert campus.call("PUT", "/v1/courses/own/staff/own-student").status == 409

    loose.do("PUT", "/staff/tam", {"role": "jury"})
    for contest, course in (before, "other"), (before, "none"), (loose, "own"), (loose, "other"):
        assert contest.call("PATCH", "", {"course": course}, "tam").status == 403
    assert before.do("PATCH", "", {"late": LATE}, "tam")["course"] == "own"

    after.do("PATCH", "", {"course": "other"})
    assert after.call("GET", "/teams", user="tam").status == 403
    assert [view["team"]["id"] for view in after.get("/teams")["teams"]] == ["other-student"]
    campus.ok("DELETE", "/v1/courses/own/staff/tam")
    assert before.call("GET", "/teams", user="tam").status == 403


def test_no_route_tells_a_student_anything_of_a_classmate(campus):
    enrol(campus, "quiet", "me", "zelda")
    lab = assignment(campus, "quiet1", "quiet")
    me, basic = campus.visitor("me"), base64.b64encode(f"me:{PASSWORD}".encode()).decode()
    lab.play("me", minute=10)
    clics = "scoreboard teams submissions judgements awards groups organizations event-feed?stream=false"
    paths = [f"/api/contests/quiet1/{tail}" for tail in clics.split()]
    paths += [f"{lab.path}{tail}" for tail in ("", "/leaderboard", "/scoreboard", "/grade", "/messages")]
    paths += ["/v1/submissions?contest_id=quiet1", "/contests/quiet1", "/contests/quiet1/scoreboard"]

    def seen():
        answers = {
            path: me.get(path, {"Authorization": f"Basic {basic}"} if "/api/" in path else None)
            for path in paths
        }
        assert {answer.status for answer in answers.values()} == {200}
        return {path: re.sub(rb',"token":"[\w-]+"', b"", answer.body) for path, answer in answers.items()}

    before = seen()
    lab.play("zelda", minute=1)  # which takes the first solve, and the lead
    theirs = lab.play("zelda", problem="B")["submission_id"]
    lab.do("PUT", "/marks/zelda", {"mark": 150, "comment": "Good"})
    token = json.loads(me.get(paths[7], {"Authorization": f"Basic {basic}"}).body.splitlines()[-1])["token"]
    lab.play("zelda", WRONG)
    resumed = me.get(f"{paths[7]}&since_token={token}", {"Authorization": f"Basic {basic}"}).body
    assert [json.loads(line)["type"] for line in resumed.splitlines()] == ["state"]
    enrol(campus, "quiet", "yusuf")
    campus.at(10)
    assert seen() == before
    assert not any(
        b"zelda" in body or b"Contestant" in body for path, body in before.items() if "/v1/" in path
    )
    assert [row["score"] for row in json.loads(before[f"{lab.path}/leaderboard"])["rows"]] == [100]
    assert (
        me.get(f"/api/contests/quiet1/submissions/{theirs}", {"Authorization": f"Basic {basic}"}).status
        == 404
    )
    assert len(lab.table()) == 3
    assert campus.visitor("head", "admin").get("/contests/quiet1/scoreboard?projector=1").status == 403

    campus.ok("POST", "/v1/users", {"name": "runner"})
    lab.do("PUT", "/staff/runner", {"role": "runner"})
    assert "zelda" not in campus.visitor("runner").text("/contests/quiet1/balloons")
    lab.do("PATCH", "", {"private_results": False})
    assert len(lab.table("me")) == 3


def test_a_classmates_verdict_does_not_wake_a_stream(campus):
    enrol(campus, "still", "watcher", "busy")
    lab = assignment(campus, "still1", "still")
    lab.do("PATCH", "", {"name": "Still"})  # so that the daemon notices the start now, and not later
    wait_for(lambda: campus.sql("SELECT 1 FROM events WHERE kind = 'moment' AND contest = 'still1'"))
    lab.table("watcher")
    events = campus.visitor("watcher").events(f"{lab.path}/stream")
    assert next(events)[0] == "standings"
    lab.play("busy")
    lab.do("PUT", "/marks/busy", {"mark": 5})
    lab.do("POST", "/messages", {"text": "Hello"})
    assert next(events)[0] == "message"
    lab.play("watcher")
    assert next(events)[0] == "standings"
    events.close()


def test_late_work_counts_from_each_students_own_deadline(campus):
    enrol(campus, "late", "la", "lb", "lc", "ld")
    lab, la = assignment(campus, "late1", "late", late=LATE, freeze="20m"), campus.visitor("la")
    refused = lab.call("POST", "/extensions", {"students": ["lb", "nobody", "noone"], "extra_time": "1h"})
    assert re.search("nobody in.*noone in", refused.json["message"])
    assert lab.get(user="lb")["my_team"]["extra_ms"] == 0
    lab.do("POST", "/extensions", {"students": ["lb", "LC"], "extra_time": "1h"})
    lab.play("la", minute=50)
    assert "A submission now gets" not in la.text("/contests/late1/problems/B")

    campus.at(130)
    shown = lab.get(user="la")
    assert (shown["state"], shown["credit"], shown["credit_until_ms"]) == (
        "running",
        "4/5",
        START + 160 * 60_000,
    )
    assert "A submission now gets <b>80%</b>" in la.text("/contests/late1/problems/B")
    assert "80% credit until" in la.text("/")
    assert lab.play("la", problem="B")["credit"] == "4/5"
    lab.play("la", problem="A")
    lab.play("lb")
    lab.play("lc", minute=230)
    assert lab.post("ld").status == 403
    assert lab.call("POST", "/release").status == lab.call("POST", "/thaw").status == 409
    assert marks(campus, "late") == {"la": [180], "lb": [100], "lc": [50], "ld": [None]}
    assert lab.get("/grade", "lc")["late_ms"] == 70 * 60_000
    judgements = campus.get("/api/contests/late1/judgements")
    assert [one["score"] for one in judgements] == [100, 80, 80, 100, 50]

    lab.do("POST", "/extensions", {"students": ["la"], "end_time": "now"})  # after the fact
    assert marks(campus, "late")["la"] == [200]
    campus.at(350)
    lab.do("POST", "/release")
    assert lab.call("POST", "/extensions", {"students": ["ld"], "extra_time": "1d"}).status == 409


def test_nothing_undoes_a_final_mark(campus):
    enrol(campus, "firm", "fa")
    lab = assignment(campus, "firm1", "firm")
    first = lab.play("fa", WRONG)["submission_id"]
    assert lab.call("PUT", "/marks/fa", {"mark": 200}, "fa").status == 403
    assert lab.call("PUT", "/marks/fa", {"mark": "850"}).status == 400
    lab.do("PUT", "/marks/fa", {"mark": "42.5", "comment": "<b>Half</b> of it is there"})
    lab.play("fa", RIGHT)
    campus.ok("POST", f"/v1/submissions/{first}/override", {"verdict": "AC"})
    rejudge = campus.ok("POST", "/v1/rejudges", {"contests": ["firm1"]})["id"]
    wait_for(lambda: campus.call("POST", f"/v1/rejudges/{rejudge}/apply").status == 200)
    campus.ok(
        "PUT",
        "/v1/courses/firm",
        {"students": {"roster": roster("fa") | {"teams": [{"id": "fa", "name": "F"}]}, "passwords": "none"}},
    )
    lab.do("POST", "/extensions", {"students": ["fa"], "extra_time": "1h"})
    campus.stop()
    campus.start()
    assert marks(campus, "firm") == {"fa": [42.5]}
    assert "&lt;b&gt;Half&lt;/b&gt; of it" in campus.visitor("fa").text("/")
    lab.do("PUT", "/marks/fa", {})
    assert marks(campus, "firm") == {"fa": [100]}


@pytest.mark.parametrize("private", [True, False])
def test_a_fixed_time_starts_when_the_student_opens_the_contest(campus, private):
    id = f"timed{private:d}"
    exam = campus.contest(id, ["ta", "tb"], time_allowed="30m", freeze="0", private_results=private)
    ta, basic = (
        campus.visitor("ta"),
        {"Authorization": "Basic " + base64.b64encode(f"ta:{PASSWORD}".encode()).decode()},
    )
    campus.at(10)
    exam.do("POST", "/start", user="tb")
    asked = exam.do("POST", "/questions", {"text": f"Is {id}-a a sum?"}, "tb")
    exam.do("POST", "/messages", {"text": "Yes", "reply_to": asked["id"], "everyone": True})
    paths = [f"{exam.path}{tail}" for tail in ("", "/leaderboard", "/scoreboard", "/messages")]
    for path in *paths, "/v1/problems", f"/contests/{id}", f"/contests/{id}/scoreboard":
        assert f"{id}-a" not in ta.text(path), path
    assert f"{id}-a".encode() not in ta.get(f"/api/contests/{id}/event-feed?stream=false", basic).body
    assert ta.get(f"/v1/problems/{id}-a").status == 404
    assert exam.post("ta").json["error"] == "not_started"

    campus.at(20)
    assert ta.post(f"/contests/{id}/start").status == 303
    campus.at(49)
    assert exam.do("POST", "/start", user="ta")["end_ms"] == START + 50 * 60_000
    assert (exam.play("ta")["verdict"], exam.post("tb").status) == ("AC", 403)
    assert exam.table()[0] == (1, "ta", 1, 29)
    campus.at(50)
    assert exam.post("ta").json["error"] == "ended"


def test_an_exam_hides_the_marks_of_earlier_work_until_the_students_own_time_is_over(campus):
    enrol(campus, "sat", "sa")
    lab, sa = assignment(campus, "sat1", "sat"), campus.visitor("sa")
    lab.do("PUT", "/marks/sa", {"mark": 1, "comment": "Use a loop"})
    exam = assignment(campus, "sat2", "sat", exclusive=True, time_allowed="30m")
    assert "/contests/sat2" in (front := sa.text("/"))
    assert "Use a loop" not in front
    assert sa.get(f"{lab.path}/grade").status == 403
    exam.do("POST", "/start", user="sa")
    campus.at(30)
    assert "Use a loop" in sa.text("/")


def test_from_a_class_list_to_uploaded_grades_on_the_command_line(campus, tmp_path):
    export = "Student,ID,SIS User ID,SIS Login ID,Section,Lab 1 (77)\r\n    Points Possible,,,,,10.00\r\n"
    export += '"Ash, Ann",11,900011,aash,A,{}\r\n"Birch, Bo",12,900012,bbirch,B,{}\r\n'
    (file := tmp_path / "canvas.csv").write_bytes(export.format("", "").encode())

    def judge(*words):
        done = campus.cli("course", *words, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "Added 2 students" in judge("create", "cs1", file, "--name", "Programming")
    assert (tmp_path / "cs1-slips.html").exists()
    lab = assignment(campus, "lab1", "cs1", late=LATE)
    assert "with the password" in judge("enrol", "cs1", "cy", "--email", "cy@example.edu")
    assert judge("extend", "lab1", "900012", "cy@example.edu", "--by", "2d").count("2d extra, due") == 2
    lab.play("aash", minute=130)
    assert "final mark 150 of 200" in judge("mark", "lab1", "bbirch", "150", "--comment", "On paper")
    assert "80 (30m late)" in judge("grades", "cs1")
    for name in "book.xlsx", "book.xlsx", "book.csv", "book.csv":
        assert "3 students and 1 assignment" in judge("grades", "cs1", "-o", name)
    assert campus.cli("course", "grades", "cs1", "-o", file).returncode == 2
    assert "not in the file: cy" in judge("grades", "cs1", "--into", file)
    assert file.read_bytes() == export.format(4, 7.5).encode()


def test_an_assistant_extends_and_marks_on_the_grade_books_page(campus, visit):
    enrol(campus, "desk", "da", "db")
    lab = assignment(campus, "desk1", "desk", late=LATE)
    lab.play("da", minute=130)
    campus.password("helper")
    campus.ok("PUT", "/v1/courses/desk/staff/helper")
    page = visit(campus, "/courses/desk", "helper")
    page.get_by_text("30m late").wait_for()
    page.get_by_text("Give an extension").click()
    page.locator("#extend select").select_option("desk1")
    page.get_by_label("Students").fill("da,\ndb")
    page.get_by_label("Extra time").fill("1d")
    page.get_by_role("button", name="Move their deadline").click()
    page.get_by_text("30m late").wait_for(state="detached")
    page.get_by_text("Set a final mark").click()
    page.locator("#mark select").select_option("desk1")
    page.get_by_label("Student", exact=True).fill("db")
    page.get_by_label("Mark", exact=True).fill("12.5")
    page.get_by_role("button", name="Set the mark").click()
    page.locator("td.final").wait_for()
    assert marks(campus, "desk") == {"da": [100], "db": [12.5]}
