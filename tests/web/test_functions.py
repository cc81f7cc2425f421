"""An exercise as students meet it, and the feedback level `hints`: by the API, the terminal and the pages."""

import json

import pytest

from tests.functions.making import write_exercise
from tests.served import SECRET, wait_for

SOURCE = "Or write your source here"
FLOORS = "def mean(values):\n    print('<b>', len(values))\n    return sum(values) // 2\n"
# Right on the sample. On the secret test it puts the input wherever it can.
SPILLS = """import sys
def mean(values):
    if len(values) == 3: return 3
    print(values); print(values, file=sys.stderr)
    %s
"""
ABOUT, HINT = "One <blink>large</blink> value.", "Divide\nby the length."


@pytest.fixture(scope="module")
def mean(site):
    """The slug of an exercise at the level `hints`."""
    folder = write_exercise(
        site.folder / "packages/averages",
        tests={
            "sample/1": ("mean([1, 2, 6])", "3"),
            "secret/1": ("mean([0, 0, 9])", "3"),
            "secret/hidden01": (f"mean([{SECRET}])", SECRET),
        },
    )
    (folder / "data/secret/hidden01.yaml").write_text(json.dumps({"description": ABOUT, "hint": HINT}))
    with (folder / "problem.yaml").open("a") as settings:
        settings.write("feedback: hints\n")
    folder.rename(site.problems / "averages")
    wait_for(lambda: site.call("GET", "/v1/problems/averages").status == 200)
    return "averages"


def test_starter_code_is_offered_by_the_api_and_the_command(site, mean):
    starters = site.get(f"/v1/problems/{mean}", "ada")["starter_code"]
    written = (site.problems / mean / "attachments/templates/cpp/solution.cpp").read_text()
    assert starters["cpp"] == {"file": "attachments/templates/cpp/solution.cpp", "source": written}
    assert site.cli("problem", "show", mean, "--starter", "C++").stdout == written
    assert (
        "has no starter code in rust; it has some in"
        in site.cli("problem", "show", mean, "--starter", "rust").stderr
    )
    shown = site.cli("problem", "show", mean).stdout
    assert "--starter" in shown and "Sample call 1\nmean([1, 2, 6])\n" in shown
    assert site.get("/v1/problems/sum")["starter_code"] == {}


@pytest.mark.parametrize(("ending", "verdict"), [("return values", "WA"), ("sys.exit(str(values))", "RE")])
def test_hints_show_the_packages_words_and_nothing_of_the_run(site, mean, ending, verdict, tmp_path):
    id = site.submit(SPILLS % ending, "ada", problem_id=mean)
    events = list(site.events(id, "ada"))
    done = events[-1][1]
    assert done["cases"][1:] == [
        {"name": "test 2", "verdict": "AC"},
        {"name": "test 3", "verdict": verdict, "description": ABOUT, "hint": HINT},
    ]
    assert (done["failed_case"], done["message"], done["rounded"]) == ("test 3", "", True)
    assert done["runtime_ms"] % 100 == 0 == done["memory_kb"] % (16 << 10)
    (tmp_path / "hw.py").write_text(SPILLS % ending)
    printed = site.cli("submit", mean, tmp_path / "hw.py", "--as", "ada").stdout
    assert f"About test 3: {ABOUT}\nHint for test 3: Divide\n  by the length.\n" in printed
    assert not [word for word in (SECRET, "hidden01") if word in json.dumps(events) + printed]
    assert SECRET in json.dumps(site.get(f"/v1/submissions/{id}")), "the jury sees it"


def test_starter_code_follows_the_language_until_it_is_touched(site, visit, mean):
    starters = site.get(f"/v1/problems/{mean}")["starter_code"]
    page = visit(site, f"/problems/{mean}", "grace")
    editor, language = page.get_by_label(SOURCE), page.get_by_label("Language")
    assert editor.input_value() == starters[language.input_value()]["source"]
    for id in "cpp", "python3":
        language.select_option(id)
        page.reload()
        assert (language.input_value(), editor.input_value()) == (id, starters[id]["source"])
    editor.fill(FLOORS)
    language.select_option("cpp")
    page.reload()
    language.select_option("python3")
    assert editor.input_value() == FLOORS


def test_the_page_shows_calls_prints_and_hints(site, visit, mean):
    def panes(within):
        return {
            pane.locator("header b").inner_text(): pane.locator("pre").inner_text().strip()
            for pane in page.locator(f"{within} .pane").all()
        }

    page = visit(site, f"/problems/{mean}", "alan")
    assert panes(".statement") == {"Call 1": "mean([1, 2, 6])", "Expected value 1": "3"}
    page.get_by_label("Language").select_option("python3")
    page.get_by_label(SOURCE).fill(FLOORS)
    page.get_by_role("button", name="Run on the samples").click()
    page.get_by_role("heading", name="Wrong Answer").wait_for()
    assert panes("#sample-run") == {
        "Call": "mean([1, 2, 6])",
        "Expected": "3",
        "Returned": "4.0",
        "Printed": "<b> 3",
    }
    page.get_by_label(SOURCE).fill(SPILLS % "return 0")
    page.get_by_role("button", name="Submit").click()
    page.get_by_text(ABOUT).wait_for()
    assert page.get_by_text("Hint: Divide").is_visible() and SECRET not in page.content()
