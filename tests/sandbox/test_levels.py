"""The other sandbox tests and the verdict tests again, on hosts that have less."""

import os
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="taking capabilities away needs root")

LEVELS = {
    "user": "Sandbox: full (namespaces, seccomp, cgroup v",
    "user,subuids": "Sandbox: full (namespaces, seccomp, cgroup v",
    "no-cgroup": "Sandbox: reduced (namespaces, seccomp, sampled limits)",
    "user,no-cgroup": "Sandbox: reduced (namespaces, seccomp, sampled limits)",
    "user,no-mounts": "Sandbox: reduced (Landlock, seccomp, cgroup v",
    "no-namespaces,no-cgroup": "Sandbox: reduced (Landlock, seccomp, sampled limits)",
    "user,no-namespaces,no-cgroup": "Sandbox: reduced (Landlock, seccomp, sampled limits)",
}
PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")
VERDICT_TESTS = [f"tests/judging/test_{name}.py" for name in ("verdicts", "checkers", "examples")]
UNDER_GVISOR = [
    *(f"tests/sandbox/test_{name}.py" for name in ("containment", "limits", "conversation", "secrecy")),
    *("tests/sandbox/test_image_root.py", "tests/languages/test_every_language.py", *VERDICT_TESTS),
]
TIMED = ("tests/sandbox/test_limits.py::", "tests/sandbox/test_conversation.py::", *VERDICT_TESTS)
OPEN = """
from judged.errors import JudgeError
from judged.sandbox import Sandbox
for full in False, True:
    try:
        with Sandbox(full=full) as sandbox:
            print(sandbox.level)
    except JudgeError as error:
        print(error)
"""


def python(features, *arguments, check=True):
    if "subuids" in features and not shutil.which("newuidmap"):
        pytest.skip("newuidmap is not installed")
    command = [sys.executable, "-m", "tests.sandbox.arrange", features, sys.executable, *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def passes(features, *tests):
    """A single test that watches the clock may fail, if it then passes alone. No other gets a second try."""
    done = python(features, *PYTEST, *tests, check=False)
    if done.returncode:
        failed = re.findall(r"^(?:FAILED|ERROR) ([\w/.]+(?:::\w+)?)", done.stdout, re.M)
        assert len(failed) == 1 and failed[0].startswith(TIMED), done.stdout + done.stderr
        warnings.warn(f"tried again after this:\n{done.stdout}", stacklevel=1)
        python(features, *PYTEST, *failed)


@pytest.mark.parametrize("features", LEVELS)
def test_the_level_is_named_and_the_daemon_takes_only_the_full_one(features):
    level, daemon = python(features, "-c", OPEN).stdout.splitlines()
    assert level.startswith(LEVELS[features])
    assert ("your own uid" in level) == (features == "user")
    assert daemon.startswith(
        level if "subuids" in features else "the daemon serves only with the full sandbox"
    )


def test_with_nothing_to_confine_files_it_refuses():
    refusal, _ = python("no-namespaces,no-landlock", "-c", OPEN).stdout.splitlines()
    assert refusal.startswith("refusing to run anything unconfined")
    assert "--privileged" in refusal
    assert "lsm=" in refusal


def test_a_run_that_cannot_be_born_in_its_cgroup_joins_it():
    python("no-clone3", *PYTEST, "tests/sandbox/test_limits.py::test_memory_counts_the_whole_tree")


@pytest.mark.levels
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("features", LEVELS)
def test_the_sandbox_holds(features):
    passes(features, "tests/sandbox", f"--ignore={__file__}")


@pytest.mark.levels
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    "features", ["user,subuids", "user,no-cgroup", "no-mounts", "no-namespaces,no-cgroup"]
)
def test_the_verdicts_hold(features):
    passes(features, *VERDICT_TESTS)


@pytest.mark.levels
@pytest.mark.timeout(1800)
def test_every_language_works_in_an_unprivileged_container():
    python("no-namespaces,no-cgroup", *PYTEST, "tests/languages/test_every_language.py")


@pytest.mark.levels
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(("features", "tests"), [("root", UNDER_GVISOR), ("user,subuids", VERDICT_TESTS)])
def test_it_all_holds_under_gvisor(features, tests, monkeypatch):
    if not shutil.which("runsc"):
        pytest.skip("runsc is not installed")
    monkeypatch.setenv("JUDGE_TEST_SANDBOX", "gvisor")
    passes(features, *tests)
