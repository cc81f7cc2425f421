import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.judging.making import PROBLEMS

SUM = PROBLEMS / "sum"
RIGHT = SUM / "submissions/accepted/sum.c"
WRONG = SUM / "submissions/wrong_answer/overflow.c"
RUN = [sys.executable, "-c", "from judge.main import main; main()", "run"]


def run(*args, **options):
    return subprocess.run([*RUN, *map(str, args)], capture_output=True, text=True, **options)


def run_json(*args):
    done = run(*args, "--json")
    return done.returncode, json.loads(done.stdout)


@pytest.fixture
def plain(tmp_path):
    folder = tmp_path / "tests"
    folder.mkdir()
    (folder / "1.in").write_bytes(b"\xef\xbb\xbf1 2\r\n")
    (folder / "1.out").write_bytes(b"\xef\xbb\xbf3\r\n")
    (folder / "2.in").write_text("2000000000 2000000000\n")
    return folder


def test_accepted_shows_a_row_per_case_the_language_and_the_sandbox():
    done = run(SUM, RIGHT)
    lines = done.stdout.splitlines()
    assert (done.returncode, done.stderr, lines[0]) == (0, "", "Sum · sum.c · C · 1 s · 128 MiB")
    assert sum(line.startswith("  AC ") for line in lines) == 7
    assert lines[-2].startswith("Accepted · 7 of 7") and lines[-1].startswith("Sandbox: ")


def test_json_and_the_flags_that_choose_tests():
    status, judgement = run_json(SUM, WRONG, "--jobs", 1)
    assert (status, judgement["verdict"], judgement["score"]) == (1, "WA", None)
    assert (judgement["failed_case"], len(judgement["cases"])) == ("secret/03-large", 5)
    assert len(run_json(SUM, WRONG, "--all")[1]["cases"]) == 7
    assert run_json(SUM, WRONG, "--samples")[0] == 0


def test_a_failure_is_shown_side_by_side_and_cannot_drive_the_terminal(tmp_path):
    source = tmp_path / "program.txt"
    source.write_text('#include <stdio.h>\nint main() { puts("[red]\\e[2J"); fputs("note\\e[2J", stderr); }')
    shown = run(SUM, source, "--language", "c").stdout
    assert any(all(cell in line for cell in ("3 4", " 7 ", "[red]\\x1b[2J")) for line in shown.splitlines())
    assert "note\\x1b[2J" in shown and "\x1b" not in shown


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    with subprocess.Popen([*RUN, SUM, RIGHT], stdout=theirs, env={**os.environ, "TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
    assert "━".encode() in shown and b" 3/7" in shown


def test_subtasks_are_listed():
    shown = run(PROBLEMS / "stairs", PROBLEMS / "stairs/submissions/wrong_answer/no_modulo.c").stdout
    assert "20/20" in shown and "0/50  skipped" in shown and "score 20/100" in shown


def test_own_input_from_a_file_or_stdin(plain):
    assert run(SUM, RIGHT, "--input", plain / "1.in").stdout == "3\n"
    assert run(SUM, RIGHT, "--input", "-", input="40 2").stdout == "42\n"


def test_limits_from_flags():
    slow, hungry = (
        SUM / "submissions/time_limit_exceeded/count.c",
        SUM / "submissions/run_time_error/memory.c",
    )
    assert "0.05 s" in run_json(SUM, slow, "--time-limit", 0.05)[1]["message"]
    assert "32 MiB" in run_json(SUM, hungry, "--memory-limit", 32)[1]["message"]


def test_a_plain_folder_saved_on_windows_and_its_unpaired_file(plain):
    done = run(plain, RIGHT)
    assert (done.returncode, "2.in" in done.stderr) == (0, True)


def test_write_answers_fills_in_only_what_is_missing(plain):
    before = (plain / "1.out").read_bytes()
    assert "Wrote 1 answer file." in run(plain, RIGHT, "--write-answers").stdout
    assert ((plain / "2.out").read_text(), (plain / "1.out").read_bytes()) == ("4000000000\n", before)


def test_write_answers_does_not_trust_a_solution_that_fails_a_test(plain):
    (plain / "1.out").write_text("4\n")
    done = run(plain, RIGHT, "--write-answers")
    assert (done.returncode, "No answer file" in done.stdout, (plain / "2.out").exists()) == (1, True, False)


def test_watch_judges_again_after_each_change_and_survives_a_bad_one(tmp_path):
    source = shutil.copy(WRONG, tmp_path / "a.c")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*RUN, SUM, source, "--watch"], **pipes) as process:
        try:
            for expected, then in (("Wrong Answer", ""), ("empty", RIGHT.read_text()), ("Accepted", None)):
                assert any(expected in line for line in process.stdout)
                if then is not None:
                    source.write_text(then)
            assert any("Watching" in line for line in process.stdout)
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stdout.read()


def test_a_broken_checker_exits_with_3(tmp_path):
    problem = shutil.copytree(PROBLEMS / "divisor", tmp_path / "divisor")
    (problem / "output_validator/check.c").write_text("int main(void) { return 0; }\n")
    status, judgement = run_json(problem, problem / "submissions/accepted/smallest.c")
    assert (status, judgement["verdict"]) == (3, "IE")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ((SUM, "missing.c"), "missing.c"),
        (("missing", RIGHT), "missing"),
        ((SUM / "statement", RIGHT), "test"),
        ((SUM, RIGHT, "--language", "klingon"), "klingon"),
        ((SUM, RIGHT, "--time-limit", "nan"), "--time-limit"),
        ((SUM, RIGHT, "--jobs", 0), "--jobs"),
        ((SUM, RIGHT, "--input", "missing.in"), "missing.in"),
        ((SUM, RIGHT, "--input", RIGHT, "--samples"), "--input"),
    ],
)
def test_bad_input_gets_one_line(args, words):
    done = run(*args)
    assert (done.returncode, done.stdout, done.stderr.count("\n"), words in done.stderr) == (2, "", 1, True)


def test_a_setting_that_has_no_effect_is_named(tmp_path):
    package = shutil.copytree(SUM, tmp_path / "sum")
    with (package / "problem.yaml").open("a") as file:
        file.write("time_limit: 5\n")
    done = run(package, RIGHT, "--samples")
    warning = "problem.yaml: unknown key 'time_limit'; it belongs under `limits` in problem.yaml"
    assert (done.returncode, done.stderr) == (0, f"judge: warning: {warning}\n")
