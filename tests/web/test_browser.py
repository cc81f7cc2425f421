"""What a team does, in headless Chromium and Firefox."""

import pytest

from tests.served import RIGHT, WRONG, wait_for, write_problem
from tests.web.site import PASSWORD

both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)
SOURCE = "Or write your source here"


@both_browsers
def test_a_team_plays_a_contest(site, visit, own):
    play = own("play")
    problem = write_problem(site.folder / f"packages/{play}")
    (problem / "statement/problem.en.md").write_text("Print $\\frac{a}{1} + b$.<script>throw 1</script>")
    cup = site.contest(play, ["ants", "bees"], [problem], public_scoreboard=True)
    for team in "ants", "bees":
        cup.do("PATCH", f"/teams/{team}", {"name": team.title()})
    site.at(-1)
    team = visit(site, f"/contests/{play}", "bees")
    team.locator(".countdown", has_text="0:0").wait_for()
    projector = visit(site, f"/contests/{play}/scoreboard?projector=1")
    assert projector.locator("tbody .team").all_inner_texts() == ["Ants", "Bees"]

    cup.do("PATCH", body={"start_time": "now"})
    team.get_by_role("link", name="Sum").click()  # it appears by itself
    top, bottom = (team.locator(f"mfrac {part}").bounding_box() for part in ("mi", "mn"))
    assert top["y"] < bottom["y"]
    team.wait_for_load_state()
    team.get_by_label(SOURCE).fill(RIGHT)
    team.get_by_label("Language").select_option("python3")
    team.get_by_role("button", name="Submit").dblclick()
    team.get_by_role("heading", name="Accepted").wait_for()
    assert len(site.get(f"/v1/submissions?all=1&contest_id={play}")["submissions"]) == 1
    projector.locator("tbody tr:first-child", has=projector.locator("td.first")).wait_for()
    assert projector.locator("tbody .team").all_inner_texts() == ["Bees", "Ants"]
    assert projector.locator("tbody .rank").all_inner_texts() == ["1", "2"]

    jury = visit(site, f"/contests/{play}/clarifications", "jury", "jury")
    team.get_by_role("link", name="Clarifications").click()
    team.get_by_label("Question").fill("Can <b>a</b> be negative?")
    team.get_by_role("button", name="Ask").click()
    team.get_by_text("Unanswered").wait_for()
    team.get_by_role("link", name="Scoreboard").click()
    jury.get_by_label("Your answer").fill("No, <b>never</b>.")
    cup.do(
        "POST",
        "/messages",
        {"text": "A colleague's answer.", "reply_to": cup.get("/messages")["messages"][-1]["id"]},
    )
    cup.do("POST", "/questions", {"text": "And b?"}, "ants")
    jury.locator(".thread", has_text="And b?").wait_for()
    thread = jury.locator(".thread", has_text="Can <b>a</b> be negative?")
    assert (
        thread.get_by_label("Your answer").input_value() == "No, <b>never</b>."
    )  # the new one disturbed nothing
    thread.get_by_role("button", name="Answer this team").click()
    team.locator("#notices a", has_text="No, <b>never</b>.").click()
    team.locator(".answer", has_text="No, <b>never</b>.").wait_for()
    team.locator("#notices a").wait_for(state="detached")


@both_browsers
def test_sample_runs_and_files(site, visit, own, tmp_path):
    page = visit(site, "/problems/sum", own("trier"))
    page.get_by_label(SOURCE).fill(WRONG)
    page.get_by_role("button", name="Run on the samples").click()
    page.get_by_role("alert").get_by_text("choose the language").wait_for()
    page.get_by_label("Language").select_option("python3")
    page.get_by_role("button", name="Run on the samples").click()
    page.locator("#sample-run .differs").wait_for()
    assert page.locator("#sample-run .differs mark").all_inner_texts() == ["3", "-1"]

    page.get_by_label(SOURCE).fill(RIGHT)
    page.reload()
    page.get_by_text("Try your own input").click()
    page.get_by_role("button", name="Copy input 1").click()
    page.get_by_label("Your input").press("Control+v")
    assert page.get_by_label("Your input").input_value() == "1 2\n"
    page.get_by_label("Your input").fill("40 2")
    page.keyboard.press("Control+Enter")
    page.locator("#sample-run pre", has_text="42").wait_for()

    first = site.get("/v1/submissions", own("trier"))["submissions"][0]["submission_id"]
    page.keyboard.press("Control+Enter")  # the same run again is a new one
    wait_for(lambda: site.get("/v1/submissions", own("trier"))["submissions"][0]["submission_id"] > first)

    for name, text in ("sum.c", "\n\nint main() { oops }"), ("notes.h", ""), ("spare.h", ""):
        (tmp_path / name).write_text(text)
        page.get_by_label("Choose a file").set_input_files(tmp_path / name)
    page.get_by_label("Remove spare.h").click()
    page.get_by_role("button", name="Submit").click()
    page.get_by_role("heading", name="Compile Error").wait_for()
    assert page.locator(".source b").all_inner_texts() == ["sum.c", "notes.h"]
    page.get_by_role("link", name="sum.c:3").first.click()
    assert "--line-top" in page.locator(".source pre").first.get_attribute("style")


@both_browsers
def test_the_editor_indents_undoes_and_leads_to_an_error(site, visit, own):
    page = visit(site, "/problems/sum", own("editor"))
    area = page.get_by_label(SOURCE)
    page.get_by_label("Language").select_option("c")
    area.focus()
    page.keyboard.type("int main() {\nint a;\noops;\n}")
    typed = "int main() {\n    int a;\n    oops;\n}"
    assert area.input_value() == typed and page.locator(".editor .numbers").inner_text().split() == list(
        "1234"
    )
    for keys, second in (
        ("Control+a Tab", "        int a;"),
        ("Shift+Tab Shift+Tab", "int a;"),
        ("Control+z", "    int a;"),
    ):
        for key in keys.split():
            page.keyboard.press(key)
        assert area.input_value().splitlines()[1] == second
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.name") == "language"

    page.get_by_role("button", name="Run on the samples").click()
    page.get_by_role("link", name="main.c:3").first.click()
    assert area.evaluate("area => area.value.slice(area.selectionStart, area.selectionEnd)") == "    oops;"
    page.evaluate("localStorage.setItem(`language ${document.body.dataset.user}`, 'python3')")
    page.reload()
    assert (area.input_value(), page.get_by_label("Language").input_value()) == (typed, "c")


@both_browsers
def test_the_next_student_at_a_machine_finds_no_source(site, visit, own):
    page = visit(site, "/problems/sum", own("first"))
    page.get_by_label(SOURCE).fill("my secret")
    page.get_by_role("link", name="Home").click()
    page.get_by_role("button", name="Log out").click()
    site.password(own("second"))
    page.get_by_label("User name").fill(own("second"))
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Practice").wait_for()
    page.evaluate("setTimeout(() => history.go(-3))")
    page.locator(f"body[data-user={own('second')}] .editor .numbers", has_text="1").wait_for()
    assert page.get_by_label(SOURCE).input_value() == ""


def test_no_page_is_wider_than_a_phone(site, visit):
    cup = site.contest("phone", ["a-team-with-a-rather-long-name"], name="W" * 60)
    id = cup.play("a-team-with-a-rather-long-name", WRONG + "#" * 300)["submission_id"]
    cup.do("POST", "/messages", {"text": "W" * 300})
    page = visit(site, "/", "jury", "jury", viewport={"width": 360, "height": 700})
    paths = [
        f"/contests/phone{tail}"
        for tail in ("", "/problems/A", "/scoreboard", "/clarifications", "/jury", "/teams", "/balloons")
    ]
    for path in (*paths, "/", f"/submissions/{id}", "/jury/submissions", "/jury/queue"):
        page.goto(site.url + path)
        assert page.locator("html").evaluate("html => html.scrollWidth") <= 360, path
