import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.cli.test_doctor import JUDGE

SUM = Path(__file__).parents[2] / "problems" / "sum"


def judge(*words, **environment):
    return subprocess.run([JUDGE, *words], capture_output=True, text=True, env=os.environ | environment)


def test_a_narrow_locale_still_gets_the_verdict():
    done = judge("run", SUM, SUM / "submissions/accepted/sum.c", PYTHONIOENCODING="ascii")
    assert (done.returncode, "Accepted ? " in done.stdout) == (0, True)


def test_help_lists_every_command_and_the_shell_completes_them():
    assert all(name in judge("--help").stdout for name in ("run", "check", "serve", "similar"))
    asked = {"_JUDGE_COMPLETE": "complete_bash", "COMP_WORDS": "judge sco", "COMP_CWORD": "1"}
    assert judge(**asked).stdout.split() == ["scoreboard"]


def test_bad_input_is_one_line_and_with_json_also_a_document():
    done = judge("run", SUM, "absent.c", "--json")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert json.loads(done.stdout)["error"] == "bad_input"


def test_ctrl_c_during_the_imports_prints_no_traceback_but_a_bug_does():
    def ending(statement):
        done = subprocess.run([sys.executable, "-c", f"import judge; {statement}"], capture_output=True)
        return done.returncode, b"Traceback" in done.stderr

    assert ending("raise KeyboardInterrupt") == (-signal.SIGINT, False)
    assert ending("1 / 0") == (1, True)
