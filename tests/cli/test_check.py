import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from xml.etree import ElementTree

import pytest

from tests.check.making import RIGHT, SPINS, WRONG_ON_2, Draft

CHECK = [sys.executable, "-c", "from judge.main import main; main()", "check"]
WRONG = "submissions/wrong_answer/a.c"


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.fixture
def draft(tmp_path):
    return Draft(tmp_path / "contest/echo", None, None)


def check(*args, **options):
    return subprocess.run([*CHECK, *map(str, args)], capture_output=True, text=True, **options)


def test_the_report_has_a_grid_a_chart_the_margins_and_the_sandbox(draft):
    draft.write({WRONG: WRONG_ON_2, "submissions/time_limit_exceeded/a.c": SPINS})
    done = check(cwd=draft.folder)
    lines = done.stdout.splitlines()
    assert (done.returncode, done.stderr, lines[0]) == (0, "", "✓ echo · 5 tests · time limit 0.2 s")
    assert [line[-6:] for line in lines[1:4]] == ["· ····", "· ·TTT", "· ·W··"]
    assert [line.index("●") > line.index("┃") for line in lines if "●" in line] == [False, True, False]
    assert "x the limit (1.5x wanted)" in done.stdout and "\x1b" not in done.stdout
    assert lines[-2].startswith("Passed · 1 package") and lines[-1].startswith("Sandbox: ")


def test_json_covers_every_package_below_a_folder_once(draft):
    contest = draft.folder.parent
    shutil.make_archive(contest / "zipped", "zip", draft.folder)
    Draft(contest / "broken", None, None).write({"problem.yaml": "name: [\n"})
    draft.test("secret/5", 1).write({"submissions/accepted/a.cob": "STOP RUN.\n"})
    done = check(contest, draft.folder, "--json", "--jobs", 1, "--ignore", "missing-toolchain")
    broken, echo, zipped = json.loads(done.stdout)["packages"]
    assert (done.returncode, broken["ok"], broken["findings"][0]["code"]) == (1, False, "bad-package")
    assert (zipped["name"], zipped["ok"], echo["ok"], echo["time_limit_ms"]) == ("zipped", True, True, 200)
    assert echo["findings"] == [
        {
            "level": "warning",
            "code": "duplicate-test",
            "path": "data/secret/5.in",
            "message": "same input as secret/1",
        }
    ]
    assert [[each[key] for key in ("name", "verdict", "score", "ok")] for each in echo["submissions"]] == [
        ["accepted/a.cob", None, None, True],
        ["accepted/right.c", "AC", None, True],
    ]


def test_only_and_strict_decide_the_status(draft):
    draft.test("secret/5", 1).write({WRONG: RIGHT})
    options = ([], ["--only", "data, statement"], ["--only", "data", "--strict"])
    assert [check(draft.folder, *each).returncode for each in options] == [1, 0, 1]


def test_no_cache_keeps_nothing(draft, tmp_path):
    done = check(draft.folder, "--no-cache", env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")})
    assert done.returncode == 0
    assert not {"builds", "runs"} & set(os.listdir(tmp_path / "cache/judge"))


def test_junit_and_annotations_keep_hostile_text_as_text(draft, tmp_path):
    draft.write({WRONG: "#error 100% <b>\x1b[2J\n", "submissions/accepted/a.cob": "STOP RUN.\n"})
    github = os.environ | {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(tmp_path)}
    done = check(draft.folder, "--junit", tmp_path / "out/report.xml", env=github)
    [annotation] = [line for line in done.stdout.splitlines() if line.startswith("::error")]
    assert annotation.startswith(f"::error file=contest/echo/{WRONG},title=echo%3A compile-error::")
    assert "100%25" in annotation and "%0A" in annotation and "\x1b" not in done.stdout
    root = ElementTree.parse(tmp_path / "out/report.xml").getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["4", "1", "0", "1"]
    assert "<b>" in root.find("*/testcase[@name='wrong_answer/a.c']/failure").text
    done = check(draft.folder, "--json", env=github)
    assert (
        json.loads(done.stdout) and "::warning file=contest/echo/submissions/accepted/a.cob," in done.stderr
    )


def test_a_terminal_gets_a_live_grid(draft):
    draft.write({"submissions/time_limit_exceeded/a.c": SPINS})
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [*CHECK, draft.folder, "--no-cache"], stdout=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    live, _, lasting = shown.decode().rpartition("\x1b[J")
    assert "Checking…" in live and "time_limit_exceeded/a.c" in live
    assert "Passed" in lasting and "Checking…" not in lasting


@pytest.mark.parametrize("part", ["", "problem.yaml"])
def test_watch_checks_again_after_each_change(draft, part):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*CHECK, draft.folder / part, "--watch"], **pipes) as process:
        try:
            for expected, then in (("Passed", RIGHT), ("Failed", WRONG_ON_2), ("Passed", None)):
                assert any(line.startswith(expected) for line in process.stdout)
                if then:
                    draft.write({WRONG: then})
            assert any("Watching" in line for line in process.stdout)
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stdout.read()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["missing"], "missing"),
        (["../empty"], "no problem package"),
        (["--only", "tests"], "--only"),
        (["--only", "statement", "--junit", "problem.yaml/report.xml"], "cannot write"),
    ],
)
def test_bad_input_gets_one_line(draft, args, words):
    (draft.folder.parent / "empty").mkdir()
    done = check(*args, cwd=draft.folder)
    assert (done.returncode, done.stderr.count("\n"), words in done.stderr) == (2, 1, True)
