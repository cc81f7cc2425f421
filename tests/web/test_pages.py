import re
from concurrent.futures import ThreadPoolExecutor

import psutil
from bs4 import BeautifulSoup

from tests.daemon.contests.arena import write_scored_problem, zipped
from tests.processes import started_by
from tests.served import RIGHT, RIGHT_ON_SAMPLES, SECRET, WRONG, wait_for, write_problem
from tests.web.site import submitted

PYTHON = {"problem": "sum", "language": "python3"}


def texts(visitor, path, selector):
    page = BeautifulSoup(visitor.text(path), "html.parser")
    return [" ".join(element.get_text(" ").split()) for element in page.select(selector)]


def publish(site, slug, files):
    folder = write_problem(site.folder / "packages" / slug)
    (folder / "statement/problem.en.md").unlink()
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    site.ok("PUT", f"/v1/problems/{slug}", zipped(folder))


def test_samples_stand_where_the_statement_asks_and_a_new_version_shows_at_once(site):
    reader, second = site.visitor("reader"), {"data/sample/2.in": "\n3 4\n", "data/sample/2.ans": "7\n"}
    publish(site, "placed", {"statement/problem.en.md": "one\n\n{{nextsample}}\n\ntwo", **second})
    shown = texts(reader, "/problems/placed", ".statement > p, .statement pre")
    assert shown == ["one", "1 2", "3", "two", "3 4", "7"]
    links = re.findall(r'href="([^"]+)" download', reader.text("/problems/placed"))
    assert [reader.text(link) for link in links] == ["1 2\n", "3\n", "\n3 4\n", "7\n"]
    publish(site, "placed", {"statement/problem.en.md": "mended"})
    assert texts(reader, "/problems/placed", ".statement > p") == ["mended"]


def test_a_pdf_is_framed_and_an_svg_is_sandboxed(site):
    reader = site.visitor("reader")
    publish(site, "paper", {"statement/problem.en.pdf": "%PDF-1.4", "attachments/tool #1.py": "tool"})
    page = BeautifulSoup(reader.text("/problems/paper"), "html.parser")
    assert reader.get(page.iframe["src"].partition("#")[0]).headers["Content-Type"] == "application/pdf"
    assert reader.text(page.find("a", string="tool #1.py")["href"]) == "tool"
    publish(
        site,
        "drawn",
        {"statement/problem.en.md": "![](a.svg)", "statement/a.svg": "<svg/>", "statement/b.svg": ""},
    )
    assert "sandbox" in reader.get("/problems/drawn/statement/a.svg").headers["Content-Security-Policy"]
    assert [
        reader.get(f"/problems/drawn/statement/{name}").status for name in ("b.svg", "problem.en.md")
    ] == [404] * 2


def test_a_slow_statement_holds_up_nothing_else(site):
    reader = site.visitor("reader")
    publish(site, "slow", {"statement/problem.en.tex": "It waits for a converter that is stopped."})
    reader.text("/problems/sum")
    converter = started_by(site.process.pid, "judged.web.converter 10")[0]
    with ThreadPoolExecutor() as pool:
        converter.suspend()
        waiting = pool.submit(reader.text, "/problems/slow")
        assert site.judge()["verdict"] == "AC" and reader.text("/problems/sum") and not waiting.done()
        converter.kill()  # as its CPU limit would
        assert "could not be formatted" in waiting.result()


def test_a_problems_page_is_each_viewers_own(site):
    cup = site.contest("own", ["own1", "own2"], languages="python3")
    cup.do("PATCH", "/teams/own2", {"extra_time": "60m"})
    visitors = {name: site.visitor(name) for name in ("own1", "own2")} | {
        "jury": site.visitor("jury", "jury")
    }
    for minute, may_submit in (5, {"own1", "own2", "jury"}), (110, {"own2", "jury"}):
        site.at(minute)
        for name, visitor in visitors.items():
            page = BeautifulSoup(visitor.text("/contests/own/problems/A"), "html.parser")
            assert page.select_one(".account bdi").text == name
            assert {field["value"] for field in page.select("[name=csrf]")} == {visitor.csrf}
            assert [option["value"] for option in page("option")] == ["", "python3"] * (name in may_submit)
            assert ("Overview" in page.nav.text) == (name == "jury")


def test_a_double_click_submits_once_and_an_edit_again(site):
    user = site.visitor("clicker")
    with ThreadPoolExecutor() as pool:
        ids = set(
            pool.map(
                lambda _: submitted(user.post("/submissions", key="k", source=WRONG, **PYTHON)), range(4)
            )
        )
    assert len(ids) == 1
    assert submitted(user.post("/submissions", key="k", source=RIGHT, **PYTHON)) not in ids
    assert submitted(user.post("/submissions", key="another page", source=WRONG, **PYTHON)) not in ids


def test_an_upload_keeps_its_bytes_and_is_shown_whatever_its_encoding(site):
    user, source = site.visitor("uploader"), b"# coding: latin-1\r\n# caf\xe9\r\nimport b\r\n"
    id = submitted(user.upload([("main.py", source), ("b.py", RIGHT.encode("utf-16"))], problem="sum"))
    assert site.verdict(id)["verdict"] == "AC"
    assert user.get(f"/submissions/{id}/files/main.py").body == source
    assert texts(user, f"/submissions/{id}", ".source b") == ["main.py", "b.py"]
    assert "split" in texts(user, f"/submissions/{id}", ".listing pre")[1]
    wait_for(lambda: texts(user, f"/submissions/{id}", ".listing .kn") == ["import"])
    assert [fact[:6] for fact in texts(user, f"/submissions/{id}", ".facts li")[1:3]] == ["Time ≤", "Memory"]
    assert texts(user, "/", "tr:has(a[href='/problems/sum']) .tag") == ["Accepted"]


def test_what_is_wrong_with_a_form_is_said(site):
    user = site.visitor("muddled")
    answers = {
        "choose a file or paste": user.upload([("", b"")], source=" \r\n", **PYTHON),
        "not both": user.upload([("a.py", b"1")], source=RIGHT, **PYTHON),
        "choose the language": user.upload([], source=RIGHT, problem="sum"),
        "two files are named": user.upload([("a.py", b"1"), ("a.py", b"2")], problem="sum"),
        "is empty": user.upload([("a.py", b"")], problem="sum"),
        "problem_id": user.upload([("a.py", b"1")]),
    }
    for words, answer in answers.items():
        assert (answer.status, words in answer.body.decode()) == (400, True), words
    assert texts(user, "/submissions", ".empty")


def test_the_place_in_line_and_each_test_appear(site):
    user, jury = site.visitor("waiter"), site.visitor("jury", "jury")
    blocker = site.submit("import time\ntime.sleep(0.5)\n" + RIGHT)
    worker = psutil.Process(site.worker_of(blocker))
    worker.suspend()
    try:
        id = submitted(user.post("/submissions", source="import time\ntime.sleep(0.3)\n" + RIGHT, **PYTHON))
        assert texts(user, f"/submissions/{id}", ".verdict h2") == ["Queued: number 1 in line"]
        assert texts(jury, "/jury/queue", ".outcome .tag") == ["Running", "Queued"]
        events = user.events(f"/submissions/{id}/live")
        assert "number 1 in line" in next(events)[1]
    finally:
        worker.resume()
    *running, (name, final) = events
    assert any(re.search("Running test . of 3", html) for name, html in running if name == "result")
    assert (name, final.count('<li class="AC"')) == ("done", 3)


def test_the_jury_filters_submissions_and_sees_the_difference(site):
    cup, jury = site.contest("sift", ["sift1", "sift2"]), site.visitor("jury", "jury")
    plays = ("sift1", RIGHT, "A"), ("sift1", RIGHT_ON_SAMPLES, "B"), ("sift2", WRONG, "A")
    a, b, c = (f"#{cup.play(*play)['submission_id']}" for play in plays)
    wanted = {
        "": [c, b, a],
        "verdict=WA": [c, b],
        "user=sift1": [b, a],
        "problem_id=sift-a": [c, a],
        "language=c": [],
    }
    for query, ids in wanted.items():
        assert texts(jury, f"/jury/submissions?contest_id=sift&{query}", "td:first-child") == ids
    assert texts(jury, "/jury/submissions?contest_id=sift&limit=2", ".more") == ["Older submissions"]
    assert texts(jury, f"/submissions/{b[1:]}", ".differs mark") == [str(int(SECRET) + 1), "3"]


def test_the_jury_knows_a_submission_by_its_team(site):
    cup, jury = site.contest("who", ["who1"]), site.visitor("jury", "jury")
    cup.do("PATCH", "/teams/who1", {"name": "Otters"})
    id = cup.play("who1")["submission_id"]
    assert texts(jury, "/jury/submissions?contest_id=who", ".who bdi") == ["Otters", "who1"]
    assert texts(jury, "/jury/submissions?contest_id=who&team=otters", "td:first-child") == [f"#{id}"]
    mistyped = BeautifulSoup(jury.get("/jury/submissions?contest_id=who&team=oters").body, "html.parser")
    assert "oters" in mistyped.select_one(".error").text and mistyped.select_one("[name=team][value=oters]")
    assert texts(jury, f"/submissions/{id}", ".heading bdi") == ["Otters", "who1"]


def test_pages_outlive_a_withdrawn_problem(site):
    cup = site.contest("less", ["less1"])
    id = cup.play("less1")["submission_id"]
    cup.do("POST", "/questions", {"text": "why?", "problem_id": "A"}, "less1")
    cup.do("DELETE", "/problems/A")
    team, jury = site.visitor("less1"), site.visitor("jury", "jury")
    for visitor in team, jury:
        assert texts(visitor, "/contests/less", ".problems .label") == ["B"]
        assert "why?" in texts(visitor, "/contests/less/clarifications", ".said")
        assert texts(visitor, f"/submissions/{id}", ".verdict h2") == ["Accepted"]
    path = "/contests/less/problems/less-a"
    assert (team.get(path).status, jury.get(path).status) == (404, 200)


def test_a_scoreboard_is_sent_only_the_rows_that_changed(site):
    cup = site.contest("delta", public_scoreboard=True)
    teams = [{"id": f"delta{number}", "name": f"Delta {number}"} for number in (1, 2, 3)]
    cup.do(
        "POST", "/teams", {"roster": {"teams": teams, "logins": [{"username": "dora", "team_id": "delta3"}]}}
    )
    viewer = site.visitor()
    have = re.search(r'data-have="(\w+)"', viewer.text("/contests/delta/scoreboard"))[1]
    events = viewer.events(f"/contests/delta/scoreboard/live?have={have}")
    assert next(events)[0] == "place"
    cup.play("dora", minute=7)
    change = next(data for name, data in events if name == "board" and data["order"][0][0] == "delta3")
    assert change["order"] == [["delta3", 1], ["delta1", 2], ["delta2", 2]] and list(change["rows"]) == [
        "delta3"
    ]
    assert texts(viewer, "/contests/delta/scoreboard", "td.first") == ["7 1 try"]


def test_a_long_scoreboard_has_pages(site):
    cup = site.contest("long")
    teams = [{"id": "zulu", "name": "zulu"}, *({"id": f"t{number:03}"} for number in range(500))]
    logins = [{"username": "zara", "team_id": "zulu"}]
    cup.do("POST", "/teams", {"roster": {"logins": logins, "teams": teams}, "passwords": "none"})
    team = site.visitor("zara")
    first = BeautifulSoup(team.text("/contests/long/scoreboard"), "html.parser")
    assert len(first.select("tbody tr")) == 500 and "rank 1" in first.select_one("#place").text
    assert texts(team, first.select_one(".more a")["href"], ".mine .team") == ["zulu"]
    assert team.get("/contests/long/scoreboard?page=3").status == 404

    top, rest = (team.events(f"/contests/long/scoreboard/live?page={page}") for page in (1, 2))
    assert next(data for name, data in top if name == "place") == ["zulu", 1]
    assert next(rest)[1]["order"] == [["zulu", 1]]
    cup.play("zara")
    assert next(data for name, data in top if name == "place") == ["zulu", None]
    assert any(data["order"] == [["t499", 2]] for name, data in rest if name == "board")


def test_a_scored_contest_shows_points(site):
    cup = site.contest(
        "pts", ["pts"], [write_scored_problem(site.folder / "packages/pts")], scoreboard_type="score"
    )
    id = cup.play("pts", "a, b = map(int, input().split())\nprint(a + b if a < 99 else 0)")["submission_id"]
    team = site.visitor("pts")
    assert texts(team, "/contests/pts", ".problems .tag") == ["30 points"]
    assert texts(team, "/contests/pts/scoreboard", "td.total, td.partial b") == ["30", "30"]
    assert sorted(texts(team, f"/submissions/{id}", ".result td.number")) == ["0 / 70", "30 / 30"]


def test_the_jury_can_give_a_score_to_a_submission_that_has_none(site):
    broken = write_scored_problem(site.folder / "packages/unjudged")
    (broken / "output_validator").mkdir()
    (broken / "output_validator/check.py").write_text("raise SystemExit(1)")
    result, jury = site.contest("ie", ["ie1"], [broken]).play("ie1"), site.visitor("jury", "jury")
    assert (result["verdict"], result["score"]) == ("IE", None)
    assert texts(jury, f"/submissions/{result['submission_id']}", "label:has([name=score])") == ["Score"]
    plain = site.judge(user="ie1")["submission_id"]
    assert not texts(site.visitor("boss", "admin"), f"/submissions/{plain}", "[name=score]")


def test_the_jury_is_shown_what_waits_first_and_told_of_it_until_it_is_answered(site):
    cup, jury = site.contest("busy", ["busy1"]), site.visitor("jury", "jury")
    site.at(5)
    question = cup.do("POST", "/questions", {"text": "why?"}, "busy1")["id"]
    for number in range(100):
        cup.do("POST", "/messages", {"text": f"note {number}"})
    path = "/contests/busy/clarifications"
    assert texts(jury, path, ".said") == ["why?", *(f"note {number}" for number in range(99, 0, -1))]
    assert texts(jury, f"{path}?page=2", ".said, .more") == ["note 0", "Newer messages"]

    news = (data["notices"] for name, data in jury.events("/contests/busy/live") if name == "notices")
    assert [(one["id"], one["title"], one["text"]) for one in next(news)] == [
        (question, "New question", "why?")
    ]
    cup.do("POST", "/messages", {"text": "because", "reply_to": question})
    assert next(news) == []


def test_an_answer_reaches_only_those_it_is_for(site):
    cup = site.contest("talk", ["asker", "bystander"])
    asker, other, jury = site.visitor("asker"), site.visitor("bystander"), site.visitor("jury", "jury")
    for question, to in ("private?", "team"), ("general?", "everyone"):
        asker.post("/contests/talk/questions", text=question, problem_id="A")
        jury.post(
            "/contests/talk/messages",
            text=f"to {to}",
            everyone=to == "everyone",
            reply_to=cup.get("/messages")["messages"][-1]["id"],
        )
    path = "/contests/talk/clarifications"
    assert texts(asker, path, ".said") == ["general?", "to everyone", "private?", "to team"]
    assert texts(other, path, ".said") == ["general?", "to everyone"]
    assert "asker" not in other.text(path)
    assert [one["text"] for one in next(other.events("/contests/talk/live"))[1]["notices"]] == ["to everyone"]


def test_the_front_page_gives_the_best_score_and_counts_a_solve_in_a_contest(site):
    write_scored_problem(site.problems / "front-parts")
    cup = site.contest("front", ["fronter"], [write_problem(site.folder / "packages/front-whole")])
    cup.play("fronter")
    site.at(101)
    cup.do("POST", "/release")
    wait_for(lambda: site.call("GET", "/v1/problems/front-parts").status == 200)
    for source in "a, b = map(int, input().split())\nprint(a + b if a < 99 else 0)", WRONG:
        site.judge(source, "fronter", problem_id="front-parts")
    user = site.visitor("fronter")
    assert sorted(texts(user, "/", ".list .tag")) == ["30 / 100", "Accepted"]
    assert texts(user, "/submissions", "td.grow") == ["Sum", "Sum", "Sum in front"]


def test_a_page_gives_no_advice_about_commands(site):
    site.contest("advice", ["advised"])
    user = site.visitor("advised")
    refused = user.post("/submissions", problem="advice-a", language="python3", source=RIGHT)
    unnamed = user.upload([("source.txt", b"x")], problem="sum")
    said = [BeautifulSoup(one.body, "html.parser").select_one(".error").text for one in (refused, unnamed)]
    assert said[0] == "advice-a takes contest submissions only" and said[1].endswith("Choose the language.")
