"""The jury's day in a browser, and the pages for the hall."""

import io
import sys
import zipfile

from judged.services.printing import pages
from tests.daemon.contests.arena import zipped
from tests.daemon.contests.test_managing import rejudged
from tests.served import RIGHT, SECRET, WRONG, wait_for
from tests.web.site import Site
from tests.web.test_browser import both_browsers


def appointed(site, contest, name, role="jury"):
    site.password(name)
    contest.do("PUT", f"/staff/{name}", {"role": role})
    return name


@both_browsers
def test_the_jury_finds_a_wrong_test_mends_it_and_rejudges(site, visit, own, tmp_path):
    id, teams = own("desk"), [own(f"desk{n}") for n in range(3)]
    cup = site.contest(id, teams)
    package = site.folder / f"packages/{id}-a"
    (tmp_path / "mended.zip").write_bytes(zipped(package))
    (package / "data/secret/hidden02.ans").write_text("0\n")
    cup.do("PUT", f"/problems/{id}-a", zipped(package))
    page = visit(site, f"/contests/{id}/jury", appointed(site, cup, own("deskjury")))
    wrong = [cup.play(team, minute=10)["submission_id"] for team in teams]
    page.locator("#flags", has_text="3 of 3 teams are stopped by the test secret/hidden02").wait_for()

    page.goto(f"{site.url}/submissions/{wrong[0]}")
    assert page.locator(".differs mark").all_inner_texts() == ["0", str(int(SECRET) + 2)]
    assert "version 2 of the problem" in page.locator(".heading").inner_text()
    page.get_by_label("Reason").fill("Sent twice.")
    page.keyboard.press("Enter")  # which must not hand out the first verdict of the list
    assert page.locator("#override .error:visible").text_content() == "give a verdict or a score"
    page.get_by_role("button", name="Ignore").click()
    page.get_by_text("The jury says: Sent twice.").wait_for()

    page.get_by_role("link", name="Overview").click()
    card = page.locator(f"#digest-{id}-a")
    card.get_by_text("Publish a mended package").click()
    card.get_by_label("The package").set_input_files(tmp_path / "mended.zip")
    card.get_by_role("button", name="Publish").click()
    card.get_by_text("Version 3 is in use").wait_for()
    page.get_by_role("button", name="Start and preview").click()
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("button", name="Roll back").wait_for()
    assert len(page.asked) == 2 and [row[2] for row in cup.table()] == [1, 1, 0]


def test_the_jury_looks_after_teams_and_the_clock(site, visit):
    cup = site.contest("care", ["care-otters", "care-owls", "care-bees"])
    page = visit(site, "/contests/care/teams", appointed(site, cup, "carer"))
    page.get_by_label("Name, login or seat").fill("OTT")
    page.keyboard.press("Enter")
    page.wait_for_url("**team=OTT")
    page.get_by_label("Extra time").fill("20m")
    page.get_by_role("button", name="Give extra time").click()
    page.locator("summary", has_text="extra").wait_for()
    page.get_by_role("button", name="Reset the password").click()
    password = page.get_by_text("The new password").inner_text().split()[-1]
    assert site.visitor().log_in("care-otters", password).status == 303
    page.get_by_role("button", name="Disqualify").click()
    page.get_by_role("button", name="Reinstate").wait_for()

    cup.play("care-owls", minute=90)
    page.goto(f"{site.url}/jury/submissions?contest_id=care&team=care-o&problem_id=gone")
    assert page.get_by_label("Problem").input_value() == "gone", "no filter is hidden"
    assert page.get_by_text("Which team?").locator("a").all_inner_texts() == ["care-otters", "care-owls"]

    page.get_by_role("link", name="Overview").click()
    page.get_by_label("Move the end by").fill("5m")
    page.get_by_role("button", name="Extend").click()
    page.get_by_text("The end has moved").wait_for()
    page.get_by_role("button", name="Thaw").click()
    page.get_by_role("button", name="Freeze again").wait_for()
    assert "Teams still have time left" in page.asked[-1] and len(page.asked) == 3
    assert cup.get()["duration_ms"] == 105 * 60_000 and not cup.get()["is_frozen"]

    page.goto(site.url)
    cup.do("POST", "/questions", {"text": "Is it on?"}, "care-bees")
    page.locator("#questions", has_text="1").wait_for()


def test_the_jury_downloads_a_failing_test_and_nobody_else_does(site):
    cup = site.contest("files", ["filer"], feedback="full")
    id = cup.play("filer", "a, b = map(int, input().split())\nprint(3 if a == 1 else 'x' * 50000)")[
        "submission_id"
    ]
    jury, team = site.visitor(appointed(site, cup, "filejury")), site.visitor("filer")
    parts = {"input": f"{SECRET} 1\n", "answer": f"{int(SECRET) + 1}\n", "output": "x" * 50000 + "\n"}
    for part, content in parts.items():
        assert jury.text(f"/submissions/{id}/tests/2/{part}") == content
        assert team.get(f"/submissions/{id}/tests/2/{part}").status == 403
    assert jury.get(f"/submissions/{id}/tests/9/input").status == 404


def test_a_submission_that_fails_in_a_rejudge_can_be_retried_on_its_page(site):
    cup, package = site.contest("retried", ["retried1"]), site.folder / "packages/retried-a"
    jury, whole = site.visitor(appointed(site, cup, "retrier")), zipped(package)
    page = f"/submissions/{cup.play('retried1', minute=5)['submission_id']}"
    assert f"{page}/retry" not in jury.text(page)
    (package / "output_validator").mkdir()
    (package / "output_validator/check.c").write_text("int main() { return 3; }")
    cup.do("PUT", "/problems/A", zipped(package))
    rejudge = rejudged(site, contests=["retried"])
    assert f"{page}/retry" in jury.text(page)
    cup.do("PUT", "/problems/A", whole)
    assert jury.post(f"{page}/retry").status == 200
    wait_for(lambda: site.call("POST", f"{rejudge}/apply").status == 200)


def test_runners_bring_balloons_only_for_what_the_public_board_shows(site, visit):
    cup = site.contest("party", ["party1", "party2"])
    page = visit(
        site,
        "/contests/party/balloons",
        appointed(site, cup, "runner", "runner"),
        viewport={"width": 360, "height": 700},
    )
    cup.play("party1", minute=5)
    cup.play("party2", minute=85)
    page.get_by_text("First to solve").wait_for()
    page.get_by_role("button", name="Take").click()
    page.get_by_role("heading", name="0 balloons to bring").wait_for()
    assert "party2" not in page.content()
    second = site.visitor(appointed(site, cup, "runner2", "runner"))
    assert second.post("/contests/party/balloons", team="party1", problem="party-a").status == 409
    assert second.post("/contests/party/balloons", team="party2", problem="party-a").status == 404
    assert {second.get(f"/contests/party/{tail}").status for tail in ("jury", "scoreboard?jury=1")} == {403}


@both_browsers
def test_the_reveal_ends_at_the_true_standings_and_so_does_the_exported_board(site, visit, own):
    id, (ann, bob, cy) = own("show"), (own(name) for name in ("ann", "bob", "cy"))
    cup = site.contest(id, [ann, bob, cy])
    for team in ann, bob, cy:
        cup.do("PATCH", f"/teams/{team}", {"name": team[:-3].title()})
    for minute, team, source, problem in (
        (5, ann, RIGHT, "A"),
        (85, cy, RIGHT, "A"),
        (86, cy, RIGHT, "B"),
        (87, bob, WRONG, "A"),
    ):
        cup.play(team, source, problem, minute)
    site.at(101)
    page = visit(site, f"/contests/{id}/reveal", appointed(site, cup, own("host")))

    def shown():
        return [row.split()[:2] for row in page.locator("tbody tr").all_inner_texts()]

    frozen = shown()
    assert frozen == [["1", "Ann"], ["2", "Bob"], ["2", "Cy"]]
    page.keyboard.press("Space")
    assert shown() == [["1", "Ann"], ["2", "Cy"], ["3", "Bob"]]
    page.keyboard.press("ArrowLeft")
    assert shown() == frozen
    for _ in range(6):
        page.keyboard.press("Space")
    assert shown() == [["1", "Cy"], ["2", "Ann"], ["3", "Bob"]] and not page.locator("td.waiting").count()
    assert "Cy" in page.locator("#award").inner_text()

    published = zipfile.ZipFile(io.BytesIO(cup.call("GET", "/export").body)).read("scoreboard.html").decode()
    assert published.index("Cy") < published.index("Ann") and '<td class="waiting"' not in published
    assert "<script" not in published and "href=" not in published and ann not in published


def test_a_projector_shows_every_column_and_nothing_frozen(site, visit):
    cup = site.contest("wall", ["walled"])
    cup.play("walled", minute=90)
    page = visit(
        site,
        "/contests/wall/scoreboard?jury=1",
        appointed(site, cup, "waller"),
        viewport={"width": 300, "height": 400},
    )
    assert page.locator("td.first").count() == 1 and not page.get_by_text("Frozen", exact=True).count()
    page.goto(f"{site.url}/contests/wall/scoreboard?jury=1&projector=1")
    assert page.locator("td.waiting").count() == 1 and page.get_by_text("Frozen", exact=True).is_visible()
    assert page.locator(".sheet").evaluate("sheet => sheet.scrollWidth <= sheet.clientWidth")


def test_a_teams_text_reaches_the_printer_as_data_alone(tmp_path):
    record = "import os, sys; open(sys.argv[1], 'a').write(os.environ['JUDGE_TEAM'] + '|' + sys.stdin.read())"
    with Site(print_command=[sys.executable, "-c", record, str(tmp_path / "out")], print_pages=2) as site:
        cup = site.contest("paper", ["ants"])
        (tmp_path / "$(x).ps").write_text("%!PS\n\x1b%-12345X $(touch x)\n")
        done = site.cli("print", tmp_path / "$(x).ps", "--as", "ants")
        assert done.returncode == 0 and "1 page" in done.stdout
        assert (
            tmp_path / "out"
        ).read_text() == "ants|Page 1 of 1 for ants / $(x).ps\n\n%!PS\n?%-12345X $(touch x)\n"
        team = site.visitor("ants")
        assert "the limit is 2" in team.post("/contests/paper/print", text="x\n" * 109).body.decode()
        assert team.post("/contests/paper/print", text="x\n" * 108).status == 200
        assert cup.call("POST", "/print", {"text": "x"}, "outsider").status == 403


def test_long_lines_and_form_feeds_count_towards_the_pages():
    assert [len(pages("", text)) for text in ("", "x" * 80 * 54, "x" * (80 * 54 + 1), "x\f" * 55)] == [
        0,
        1,
        2,
        2,
    ]
