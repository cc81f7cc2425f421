"""What a contestant learns of secret tests, at each level."""

import json

import pytest

from tests.served import SECRET, Served, write_problem

# Right on the sample. On a secret test it shows the input in every way that it can.
ECHO = """import sys
a, b = map(int, input().split())
if a == 1: print(3); print("debugging", file=sys.stderr); sys.exit()
print(a); print(a, file=sys.stderr); sys.exit({})
"""


@pytest.fixture(scope="module")
def daemon():
    served = Served()
    for level in "verdict", "hints", "full":
        write_problem(served.problems / level, settings=f"feedback: {level}\n")
    checker = write_problem(served.problems / "broken") / "output_validator/check.py"
    checker.parent.mkdir()
    checker.write_text(
        "import sys\ntext = open(sys.argv[1]).read()\nsys.exit(42 if text[:2] == '1 ' else text)\n"
    )
    with served:
        yield served


def everything_told(daemon, problem, source):
    id = daemon.submit(source, "ada", problem_id=problem)
    events = list(daemon.events(id, "ada"))
    rest = [
        daemon.get(path, "ada")
        for path in (f"/v1/submissions/{id}", "/v1/submissions?limit=1", f"/v1/problems/{problem}")
    ]
    return events, json.dumps([events, rest, list(daemon.events(id, "ada"))])


@pytest.mark.parametrize(("exit_code", "verdict"), [(0, "WA"), (77, "RE")])
def test_by_default_a_secret_case_shows_only_its_verdict(daemon, exit_code, verdict):
    events, told = everything_told(daemon, "sum", ECHO.format(exit_code))
    done = events[-1][1]
    assert SECRET[:6] not in told and "hidden" not in told and "code 77" not in told
    assert done["cases"][1] == {"name": "test 2", "verdict": verdict}
    assert (done["failed_case"], done["message"], done["cases_passed"], done["cases_total"]) == (
        "test 2",
        "",
        1,
        3,
    )
    assert done["cases"][0]["detail"]["stderr"] == "debugging\n"
    assert done["runtime_ms"] % 100 == 0 == done["memory_kb"] % (16 << 10) and done["rounded"]
    assert SECRET in json.dumps(daemon.get(f"/v1/submissions/{done['submission_id']}")), "an admin sees it"


def test_at_the_verdict_level_not_even_the_number_of_tests_shows(daemon):
    events, told = everything_told(daemon, "verdict", ECHO.format(0))
    done = events[-1][1]
    assert done["verdict"] == "WA" and SECRET[:6] not in told and "case_result" not in told
    assert {data["cases_total"] for _, data in events} == {None}
    assert not any(
        done[field]
        for field in ("cases", "cases_passed", "failed_case", "runtime_ms", "memory_kb", "message")
    )


def test_compile_errors_and_sample_runs_show_at_the_verdict_level(daemon):
    assert "never closed" in daemon.judge("print(", "ada", problem_id="verdict")["message"]
    assert (
        daemon.judge("print(5)", "ada", problem_id="verdict", mode="run")["cases"][0]["detail"]["output"]
        == "5\n"
    )


def test_the_full_level_shows_secret_cases(daemon):
    done = daemon.judge(ECHO.format(0), "ada", problem_id="full")
    assert (done["failed_case"], done["cases"][1]["detail"]["input"]) == ("secret/hidden01", f"{SECRET} 1\n")


def test_what_a_crashing_checker_says_is_for_the_jury(daemon):
    events, told = everything_told(daemon, "broken", ECHO.format(0))
    assert events[-1][1]["verdict"] == "IE" and SECRET[:6] not in told
    assert SECRET in daemon.status()["dead_letters"][0]["reason"]


def test_a_rejudge_shows_no_new_secret_test_under_an_old_versions_level(daemon):
    folder = daemon.add_problem("tightened", secrets=1, settings="feedback: full\n")
    id = daemon.judge(ECHO.format(0), "ada", problem_id="tightened")["submission_id"]
    write_problem(folder)
    daemon.ok("POST", "/v1/problems/tightened/publish")
    assert daemon.cli("rejudge", "start", "--id", id).returncode == 0
    assert daemon.cli("rejudge", "apply", 1).returncode == 0
    done = daemon.get(f"/v1/submissions/{id}", "ada")
    assert done["problem_version"] == 2 and SECRET not in json.dumps(done)


@pytest.mark.parametrize(("level", "verdict"), [("hints", "WA"), ("full", "AC")])
def test_only_at_the_full_level_do_secret_tests_share_files_with_sample_runs(daemon, level, verdict):
    identity = "import os\nfile = os.stat(os.__file__)\nfile = file.st_dev, file.st_ino\n"
    run = daemon.judge(f"{identity}print(file)", "ada", problem_id=level, mode="run")
    shown = run["cases"][0]["detail"]["output"].strip()
    source = f"{identity}print(sum(map(int, input().split())) if file == {shown} else 0)"
    done = daemon.judge(source, "ada", problem_id=level)
    assert (done["cases"][0]["verdict"], done["verdict"]) == ("AC", verdict)


def test_hints_can_be_the_daemons_own_level():
    served = Served(feedback="hints")
    (served.problems / "sum/data/secret/hidden01.hint").write_text("Add them.\n")
    with served:
        events, told = everything_told(served, "sum", ECHO.format(0))
    assert events[-1][1]["cases"][1] == {"name": "test 2", "verdict": "WA", "hint": "Add them."}
    assert SECRET[:6] not in told
