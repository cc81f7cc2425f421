"""What must not reach a contestant, and what must stay text when it does."""

from itertools import islice

import pytest
from bs4 import BeautifulSoup

from tests.served import RIGHT, SECRET, WRONG, write_problem
from tests.web.site import submitted
from tests.web.test_routes import FILLED, TABLE, address

ECHO = """import sys
line = input()
print(line, file=sys.stderr)
print(3 if line == "1 2" else line)
"""
CRASH = "line = input()\nif line != '1 2':\n    raise SystemExit(line)\nprint(3)\n"


def everything(visitor, contest, slug, ids):
    """The answer to every GET of the route table, with the start of each stream."""
    paths = {address(row) for row in TABLE if row.startswith("GET")}
    paths = {
        path.replace("/cup", f"/{contest}").replace(f"/{FILLED['{slug}']}", f"/{slug}") for path in paths
    }
    paths = {path.replace("submissions/1", f"submissions/{id}") for path in paths for id in ids}
    paths |= {f"{root}/submissions?contest_id={contest}" for root in ("", "/v1")}
    paths |= {f"{root}/problems/{slug}/files/secret/hidden01.in" for root in ("", "/v1")}
    answers = {}
    for path in paths:
        with visitor.request("GET", path) as response:
            endless = (
                response.headers.get_content_type() == "text/event-stream" and "/submissions/" not in path
            )
            answers[path] = b"".join(islice(response, 2)) if endless else response.read()
    return answers


@pytest.mark.parametrize("level", ["verdict", "progress", "hints", "full"])
@pytest.mark.parametrize("in_contest", [True, False])
def test_an_echoed_secret_is_shown_only_at_the_full_level(site, level, in_contest):
    name = f"{level}{int(in_contest)}"
    problem = write_problem(
        site.folder / f"packages/{name}-a", settings=f"feedback: {level}\n" * (not in_contest)
    )
    (problem / "data/secret/hidden01.yaml").write_text("description: Failed-about\nhint: Failed-hint\n")
    (problem / "data/secret/hidden02.hint").write_text("Unreached-hint")
    (problem / "data/sample/1.hint").write_text("Passed-hint")
    if in_contest:
        site.contest(name, [name], [problem], feedback=level)
    else:
        assert site.cli("problem", "publish", problem).returncode == 0
    visitor, streams, ids = site.visitor(name), {}, []
    for source, action in (ECHO, "submit"), (CRASH, "submit"), (ECHO, "samples"):
        form = {"problem": f"{name}-a", "contest": name * in_contest, "language": "python3"}
        ids.append(submitted(visitor.post("/submissions", source=source, action=action, **form)))
        with visitor.request("GET", f"/v1/submissions/{ids[-1]}/stream") as events:  # both while it is judged
            streams[ids[-1]] = visitor.get(f"/submissions/{ids[-1]}/live").body + events.read()
    answers = everything(visitor, name, f"{name}-a", ids) | streams
    leaks = {where for where, body in answers.items() if SECRET[:-1].encode() in body or b"hidden01" in body}
    leaks = {where for where in leaks if not str(where).endswith("hidden01.in")}  # its 404 repeats the name
    assert not any(SECRET.encode() in body for where, body in answers.items() if str(where).endswith(".in"))
    if level == "full":
        assert leaks >= {f"/submissions/{ids[0]}", f"/v1/submissions/{ids[1]}", ids[0]}
    else:
        assert not leaks
    for note in b"Failed-about", b"Failed-hint", b"Unreached-hint", b"Passed-hint":
        told = {where for where, body in answers.items() if note in body}
        if level in ("hints", "full") and note.startswith(b"Failed"):
            assert told >= {f"/submissions/{ids[0]}", f"/v1/submissions/{ids[1]}", ids[0]}
        else:
            assert not told
    assert SECRET in site.visitor("jury", "jury").text(f"/submissions/{ids[0]}")


def test_frozen_verdicts_change_no_page_of_a_rival(site):
    cup = site.contest("cold", ["cold1", "cold2"], public_scoreboard=True)
    id = cup.play("cold1", WRONG, minute=90)["submission_id"]
    rival, jury = site.visitor("cold2"), site.visitor("jury", "jury")
    jury_board = jury.text("/contests/cold/scoreboard?jury=1")
    before = everything(rival, "cold", "cold-a", [id])
    site.ok("POST", f"/v1/submissions/{id}/override", {"verdict": "AC"})
    assert jury.text("/contests/cold/scoreboard?jury=1") != jury_board
    after = everything(rival, "cold", "cold-a", [id])
    with_a_fresh_key = {"/problems/cold-a", "/contests/cold/problems/A"}
    assert {path for path in before if before[path] != after[path]} == with_a_fresh_key
    for visitor in rival, jury, site.visitor():
        board = BeautifulSoup(visitor.text("/contests/cold/scoreboard"), "html.parser")
        assert [cell["class"] for cell in board.select("td:has(small)")] == [["waiting"]]


def test_other_peoples_text_stays_text(site):
    markup = "\"'><blink id=x>{{7*7}}</blink>"
    problem = write_problem(site.folder / "packages/marked")
    (problem / "problem.yaml").write_text(f"name: |-\n  {markup}\nlimits: {{time_limit: 20}}\n")
    (problem / "data/sample/1.in").write_text(f"{markup}\n")
    (problem / "attachments").mkdir()
    (problem / "attachments/<blink id=x>").write_text(markup)
    cup = site.contest("marked", ["marked"], [problem], name=markup, feedback="full")
    cup.do(
        "POST",
        "/teams",
        {"roster": {"logins": [], "teams": [{"id": "marked", "name": markup, "organization": markup}]}},
    )
    team, jury = site.visitor("marked"), site.visitor("jury", "jury")
    form = {"problem": "A", "contest": "marked"}
    sources = [
        ("a.c", f"#error {markup}\n"),
        ("a.py", f"print(input())\nexit('''{markup}''')\n"),
        ("b.py", RIGHT),
    ]
    ids = [submitted(team.upload([(name, source.encode())], **form)) for name, source in sources]
    assert [site.verdict(id)["verdict"] for id in ids] == ["CE", "RE", "RE"]
    team.post("/contests/marked/questions", text=markup)
    jury.post("/contests/marked/messages", text=markup)
    for visitor in team, jury:
        answers = everything(visitor, "marked", "marked", ids)
        answers["error"] = visitor.get("/problems/%3Cblink%3E").body
        answers["login"] = visitor.post("/login", name=markup, password="x", next=markup).body
        pages = {path: body for path, body in answers.items() if body.startswith(b"<!doctype")}
        assert sum(b"&lt;blink" in body for body in pages.values()) >= 10
        assert not [path for path, body in pages.items() if b"<blink" in body]
        drawn = [*next(visitor.events("/contests/marked/scoreboard/live"))[1]["rows"].values()]
        drawn += [next(visitor.events(f"/submissions/{id}/live"))[1] for id in ids]
        assert all("&lt;blink" in html and "<blink" not in html for html in drawn)
    for path in "/problems/marked/files/attachments/%3Cblink%20id=x%3E", f"/submissions/{ids[0]}/files/a.c":
        assert team.get(path).headers["Content-Disposition"] == "attachment"


def test_every_answer_carries_the_policy(site):
    visitor = site.visitor("policed")
    for path in "/", "/login", "/nowhere", "/v1/me", "/v1/nowhere", "/problems/sum":
        headers = visitor.get(path).headers
        assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")


def test_a_problems_page_is_each_viewers_own(site):
    site.contest("drawn", ["drawn1", "drawn2"]).do("PUT", "/marks/drawn1", {"mark": "1"})
    first, second = site.visitor("drawn1"), site.visitor("drawn2")
    third = site.visitor("jury", "jury")
    texts = [visitor.text("/contests/drawn/problems/A") for visitor in (first, second, third, second)]
    assert [("drawn1" in text, first.csrf in text, "is final" in text) for text in texts] == [
        (True,) * 3,
        *[(False,) * 3] * 3,
    ]
    assert ["Overview" in text for text in texts] == [False, False, True, False]
    assert second.csrf in texts[1]
    assert len({BeautifulSoup(text, "html.parser").select_one("[name=key]")["value"] for text in texts}) == 4
