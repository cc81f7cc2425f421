"""What the daemon's workers ask of the sandbox: copies for secret tests, and gVisor where it is set."""

import os
import shutil

import pytest

from tests.daemon.contests.arena import Arena
from tests.served import RIGHT, RIGHT_IN_C, SECRET, Served, wait_for, write_problem

HOST = os.stat("/bin/sh")
SHARES = f"""
import os, sys
shell = os.stat("/bin/sh")
shares = (shell.st_dev, shell.st_ino) == {HOST.st_dev, HOST.st_ino}
"""
# Each of these two is right only if it has the host's own files on the sample, and copies on secret tests.
SOLUTION = f"{SHARES}a, b = map(int, input().split())\nprint(a + b if shares == (a != {SECRET}) else 0)"
VALIDATOR = f"{SHARES}sys.exit(42 if shares == ('{SECRET}' not in open(sys.argv[1]).read()) else 43)"


def test_secret_tests_run_on_copies_unless_their_output_is_shown(tmp_path):
    write_problem(tmp_path / "sum")
    for name, kind in ("checked", "pass-fail"), ("talking", "interactive"):
        (folder := write_problem(tmp_path / name, settings=f"type: {kind}\n") / "output_validator").mkdir()
        (folder / "validator.py").write_text(VALIDATOR)
    served = Served(tmp_path)
    with served as daemon:
        assert daemon.judge(SOLUTION)["verdict"] == "AC"
        for name in ("checked", "talking"):
            assert daemon.judge("pass", problem_id=name)["verdict"] == "AC"
    with Served(tmp_path, feedback="full") as daemon:
        assert daemon.judge(f"{SHARES}assert shares\n{RIGHT}")["verdict"] == "AC"


@pytest.mark.skipif(not shutil.which("runsc"), reason="runsc is not installed")
def test_a_contest_keeps_to_the_sandbox_that_it_started_under():
    with Arena(real=True, sandbox="gvisor") as arena:
        contest = arena.contest("walled", ["ann"])
        first = contest.play("ann", RIGHT_IN_C, language="c")
        assert first["verdict"] == "AC"
        assert "gVisor" in arena.verdict(first["submission_id"])["sandbox"]
        arena.stop()
        arena.arguments = ("--sandbox", "native")
        arena.start()
        id = contest.post("ann", RIGHT_IN_C, language="c").json["submission_id"]
        assert "started under the gvisor sandbox" in str(wait_for(lambda: arena.status()["held"]))
        assert "sandbox" in str(contest.do("POST", "/accept-toolchains"))
        assert "namespaces" in arena.verdict(id)["sandbox"]
