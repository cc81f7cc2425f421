"""An exam is sat from the lab, on one device, with nothing else of the judge in reach."""

import base64
import json

import pytest

from judged.contest.editing import configure
from judged.contest.model import Contest
from judged.errors import InputError
from tests.daemon.contests.arena import roster, zipped
from tests.served import RIGHT, write_problem
from tests.web.site import PASSWORD, Site, Visitor

LAB, NEXT_SEAT, HOME, PROXY = "127.0.1.1", "127.0.1.2", "127.0.2.1", "127.0.0.8"
NETWORK = "127.0.1.0/24"


@pytest.fixture
def site():
    with Site(trusted_proxies=[PROXY]) as site:
        yield site


def at(site, address, name):
    """Somebody who has logged in to the pages from that address. The same login serves for the API."""
    visitor = Visitor(site.port, address)
    assert visitor.log_in(name, PASSWORD).status == 303
    visitor.token = visitor.cookie.partition("=")[2]
    return visitor


def basic(name):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{PASSWORD}".encode()).decode()}


def marked(site, slug):
    folder = write_problem(site.folder / "packages" / slug)
    (folder / "statement/problem.en.md").write_text(f"MARK-{slug}")
    (folder / "data/sample/1.in").write_text(f"1 2\nMARK-{slug}\n")
    return folder


def leaks(visitor, contest, slug, submission, name="ann"):
    """The routes on which a statement, a sample or the source can be read."""
    pages = [f"/problems/{slug}", f"/problems/{slug}/files/samples/1.in"]
    pages += [f"/submissions/{submission}/files/main.py", f"/submissions/{submission}"]
    pages += [f"/v1{page}" for page in pages[:2]]
    pages += [f"/contests/{contest}/problems/A"] if contest else []
    found = [page for page in pages if b"MARK-" in visitor.get(page).body]
    found += ["source"] * (visitor.get(f"/v1/submissions/{submission}/source").status == 200)
    listed = visitor.get("/v1/submissions").json["submissions"]
    found += ["history"] * any(one["submission_id"] == submission for one in listed)
    if contest:
        found += ["clics"] * (visitor.get(f"/api/contests/{contest}/problems", basic(name)).status == 200)
    return found


def test_while_it_runs_it_is_reached_from_its_networks_only(site):
    exam = site.contest("exam", ["ann", "bob"], [marked(site, "exam-a")], networks=NETWORK)
    site.password("ann")
    exam.do("PATCH", "/teams/bob", {"extra_time": "30m"})
    id = exam.play("ann", RIGHT + "# MARK-source\n")["submission_id"]
    home, sent = at(site, HOME, "ann"), {"problem_id": "A", "contest_id": "exam", "source": RIGHT}
    assert len(leaks(at(site, LAB, "ann"), "exam", "exam-a", id)) == 10
    assert leaks(home, "exam", "exam-a", id) == []
    refused = home.call("POST", "/v1/submissions", sent | {"language": "python3"})
    assert refused.status == 403 and f"you are at {HOME}" in refused.json["message"]
    assert home.get("/v1/contests").json["contests"][0]["problems"] == []

    assert home.get("/contests/exam", {"X-Forwarded-For": LAB}).status == 403
    home.address = PROXY
    assert home.get("/contests/exam", {"X-Forwarded-For": f"{LAB}, {HOME}"}).status == 403
    assert home.get("/contests/exam", {"X-Forwarded-For": LAB}).status == 200
    home.address = HOME
    site.password("prof", "jury")
    assert at(site, HOME, "prof").get("/contests/exam/jury").status == 200

    site.at(110)  # Bob is still at it
    assert leaks(home, "exam", "exam-a", id) == []
    site.at(131)
    assert "history" in leaks(home, "exam", "exam-a", id)


def test_an_exclusive_contest_shuts_its_students_out_of_all_else(site):
    week = site.contest("week", ["ann", "cy"], [marked(site, "week-a")], duration="7d")
    site.ok("PUT", "/v1/problems/drill", zipped(marked(site, "drill")))
    source = RIGHT + "# MARK-source\n"
    earlier = week.play("ann", source)["submission_id"]
    practised = site.judge(source, "ann", problem_id="drill")["submission_id"]
    helped = site.contest("helped", ["cy"], [marked(site, "helped-a")], duration="7d")
    helped.do("PUT", "/staff/ann", {"role": "jury"})
    others = helped.play("cy", source)["submission_id"]
    site.contest("exam", ["ann"], [marked(site, "exam-a")], exclusive=True, start_time="+1h")
    site.password("ann"), site.password("cy")
    ann = at(site, LAB, "ann")

    def reached():
        places = ("week", "week-a", earlier), (None, "drill", practised), ("helped", "helped-a", others)
        return [len(leaks(ann, *place)) for place in places]

    assert reached() == [10, 8, 9]
    site.at(60)
    assert "MARK-exam-a" in ann.text("/contests/exam/problems/A")
    assert reached() == [0, 0, 0]
    assert [one["id"] for one in ann.get("/v1/contests").json["contests"]] == ["exam"]
    assert [one["slug"] for one in ann.get("/v1/problems").json["problems"]] == ["exam-a"]
    assert "drill" not in ann.text("/") and "week" not in ann.text("/submissions")
    for where, status in ({"problem_id": "drill"}, 403), ({"contest_id": "week"}, 403), ({}, 403):
        sent = {"problem_id": "A", "language": "python3", "source": RIGHT} | where
        assert ann.call("POST", "/v1/submissions", sent).status == status
    assert ann.call("POST", "/v1/submissions", sent | {"contest_id": "exam"}).status == 202
    assert "MARK-week-a" in at(site, HOME, "cy").text("/contests/week/problems/A")
    site.at(161)
    assert reached() == [10, 8, 9]


def test_it_is_sat_on_one_device_until_the_staff_lets_the_student_in_again(site):
    exam = site.contest("exam", ["ann"], [marked(site, "exam-a")], exclusive=True)
    site.password("ann")
    forgotten, first = at(site, HOME, "ann"), at(site, LAB, "ann")
    assert forgotten.get("/problems/exam-a").status == 404  # which does not make it her device
    assert first.get("/contests/exam").status == 200
    id = exam.play("ann", RIGHT + "# MARK-source\n")["submission_id"]
    assert len(leaks(first, "exam", "exam-a", id)) == 9  # but for CLICS, where a password is another login

    same_address, copied = at(site, LAB, "ann"), Visitor(site.port, NEXT_SEAT)
    copied.cookie, copied.token = first.cookie, first.token
    site.stop()
    site.start()
    for other in forgotten, same_address, copied, first:
        other.port = site.port
        assert (leaks(other, "exam", "exam-a", id) == []) == (other is not first)
    assert b"ask the staff to let you in again" in same_address.get("/contests/exam").body

    assert same_address.call("DELETE", "/v1/contests/exam/devices/ann").status == 403
    done = site.cli("contest", "readmit", "exam", "ann", "--json")
    assert json.loads(done.stdout) == {"user": "ann", "address": LAB}
    assert first.get("/v1/me").status == 401
    assert same_address.get("/contests/exam").status == 200
    assert forgotten.get("/contests/exam").status == 403

    site.at(5)
    exam.do("PATCH", body={"start_time": "now"})  # as after a rehearsal
    assert forgotten.get("/contests/exam").status == 200


def test_an_exam_out_of_reach_does_not_hide_other_contests_from_tools(site):
    site.contest("exam", ["ann"], networks=NETWORK), site.contest("week", ["ann"])
    site.password("ann")
    listed = Visitor(site.port, HOME).get("/api/contests", basic("ann"))
    assert listed.status == 200 and [one["id"] for one in listed.json] == ["week"]


def test_a_runner_who_is_put_on_a_team_sits_it_as_any_student(site):
    exam = site.contest("exam", ["ann"], networks=NETWORK)
    for name in "bob", "cy":
        site.password(name)
        exam.do("PUT", f"/staff/{name}", {"role": "runner"})
    exam.do("POST", "/teams", {"roster": roster("bob"), "passwords": "none"})
    assert at(site, HOME, "bob").get("/contests/exam/problems/A").status == 403
    assert at(site, HOME, "cy").get("/contests/exam/balloons").status == 200


def test_its_jury_can_end_the_exclusiveness_but_only_an_admin_can_begin_it(site):
    exam = site.contest("exam", ["ann"])
    site.password("tess")
    exam.do("PUT", "/staff/tess", {"role": "jury"})
    assert exam.call("PATCH", body={"exclusive": True}, user="tess").status == 403
    exam.do("PATCH", body={"exclusive": True})
    assert exam.do("PATCH", body={"extend": "5m"}, user="tess")["exclusive"]
    assert not exam.do("PATCH", body={"exclusive": False}, user="tess")["exclusive"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"networks": "10.1.2.3/16"}, "host bits"),
        ({"networks": ["lab"]}, "10.1.0.0/16"),
        ({"exclusive": True, "open_registration": True}, "needs a list"),
    ],
)
def test_settings_that_would_not_do_what_was_meant_are_refused(settings, said):
    with pytest.raises(InputError, match=said):
        configure(Contest(id="x", name="x", duration_ms=1000), settings, 0)
