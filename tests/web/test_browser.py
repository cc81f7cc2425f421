"""The pages in headless Chromium."""

from contextlib import ExitStack

import pytest

from tests.served import RIGHT, WRONG, write_problem
from tests.web.site import PASSWORD, Site, chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a page in a profile of its own. A script error or a breach of the policy fails the test."""
    faults = []

    def open(site, path, user=None, role="contestant", **options):
        context = opened.enter_context(browser.new_context(**options))
        context.set_default_timeout(90_000)
        page, url = context.new_page(), site.url
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(site.url + path)
        if user:
            site.password(user, role)
            page.get_by_label("User name").fill(user)
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            page.get_by_role("button", name="Log out").wait_for()
            page.wait_for_load_state()
        return page

    with ExitStack() as opened:
        yield open
    assert not faults


def test_a_team_plays_a_contest(site, visit):
    problem = write_problem(site.folder / "packages/adding")
    (problem / "statement/problem.en.md").write_text("Print $\\frac{a}{1} + b$.<script>throw 1</script>")
    cup = site.contest("play", ["ants", "bees"], [problem], public_scoreboard=True)
    site.at(-1)
    team = visit(site, "/", "bees")
    team.locator(".countdown", has_text="0:0").wait_for()
    projector = visit(site, "/contests/play/scoreboard?projector=1")
    assert projector.locator("tbody .team").all_inner_texts() == ["ants", "bees"]

    cup.do("PATCH", body={"start_time": "now"})
    team.get_by_role("link", name="Sum").click()  # it appears by itself
    top, bottom = (team.locator(f"mfrac {part}").bounding_box() for part in ("mi", "mn"))
    assert top["y"] < bottom["y"]
    team.wait_for_load_state()
    team.get_by_label("Or paste your source").fill(RIGHT)
    team.get_by_label("Language").select_option("python3")
    team.get_by_role("button", name="Submit").dblclick()
    team.get_by_role("heading", name="Accepted").wait_for()
    assert len(site.get("/v1/submissions?all=1&contest_id=play")["submissions"]) == 1
    projector.locator("tbody tr:first-child", has=projector.locator("td.first")).wait_for()
    assert projector.locator("tbody .team").all_inner_texts() == ["bees", "ants"]
    assert projector.locator("tbody .rank").all_inner_texts() == ["1", "2"]

    jury = visit(site, "/contests/play/clarifications", "jury", "jury")
    team.get_by_role("link", name="Clarifications").click()
    team.get_by_label("Question").fill("Can <b>a</b> be negative?")
    team.get_by_role("button", name="Ask").click()
    team.get_by_text("Unanswered").wait_for()
    team.get_by_role("link", name="Scoreboard").click()
    jury.get_by_label("Your answer").fill("No, <b>never</b>.")
    cup.do("POST", "/questions", {"text": "And b?"}, "ants")
    jury.get_by_text("And b?").wait_for()
    thread = jury.locator(".thread", has_text="Can <b>a</b> be negative?")
    assert (
        thread.get_by_label("Your answer").input_value() == "No, <b>never</b>."
    )  # the new one disturbed nothing
    thread.get_by_role("button", name="Answer this team").click()
    team.locator("#notices a", has_text="No, <b>never</b>.").click()
    team.locator(".answer", has_text="No, <b>never</b>.").wait_for()
    team.locator("#notices a").wait_for(state="detached")


def test_trial_runs_and_a_file(site, visit, tmp_path):
    page = visit(site, "/problems/sum", "trier")
    page.get_by_label("Or paste your source").fill(WRONG)
    page.get_by_role("button", name="Run on the samples").click()
    page.get_by_role("alert").get_by_text("choose the language").wait_for()
    page.get_by_label("Language").select_option("python3")
    page.get_by_role("button", name="Run on the samples").click()
    page.locator("#trial .differs").wait_for()
    assert page.locator("#trial .differs td").all_inner_texts() == ["3", "-1"]

    page.get_by_label("Or paste your source").fill(RIGHT)
    page.reload()
    page.get_by_text("Try your own input").click()
    page.get_by_role("button", name="Copy input 1").click()
    page.get_by_label("Your input").press("Control+v")
    assert page.get_by_label("Your input").input_value() == "1 2\n"
    page.get_by_label("Your input").fill("40 2")
    page.keyboard.press("Control+Enter")
    page.locator("#trial pre", has_text="42").wait_for()

    (tmp_path / "sum.c").write_text("int main() { oops }")
    page.get_by_label("Choose a file").set_input_files(tmp_path / "sum.c")
    page.get_by_role("button", name="Submit").click()
    page.get_by_role("heading", name="Compile Error").wait_for()
    assert "oops" in page.locator(".result pre").inner_text()


def test_no_page_is_wider_than_a_phone(site, visit):
    cup = site.contest("phone", ["a-team-with-a-rather-long-name"], name="W" * 60)
    id = cup.play("a-team-with-a-rather-long-name", WRONG + "#" * 300)["submission_id"]
    cup.do("POST", "/messages", {"text": "W" * 300})
    page = visit(site, "/", "jury", "jury", viewport={"width": 360, "height": 700})
    paths = [f"/contests/phone{tail}" for tail in ("", "/problems/A", "/scoreboard", "/clarifications")]
    for path in (*paths, "/", f"/submissions/{id}", "/jury/submissions", "/jury/queue"):
        page.goto(site.url + path)
        assert page.locator("html").evaluate("html => html.scrollWidth") <= 360, path


def test_a_scoreboard_outlives_a_restart(visit):
    with Site() as site:
        cup = site.contest("again", ["ants"], public_scoreboard=True)
        page = visit(site, "/contests/again/scoreboard")
        site.arguments = ("--listen", f"127.0.0.1:{site.port}")
        assert site.stop() == 0
        page.get_by_text("The connection is lost").wait_for()
        site.start()
        cup.play("ants")
        page.locator("td.first").wait_for()
        assert page.get_by_text("The connection is lost").is_hidden()
