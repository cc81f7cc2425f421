import json
import re
import subprocess
import sys

import pytest

from tests.judging.making import PROBLEMS

JUDGE = [sys.executable, "-c", "from judge.main import main; main()"]


def judge(*args):
    return subprocess.run([*JUDGE, *map(str, args)], capture_output=True, text=True)


@pytest.mark.parametrize("name", ["largest", "no", "contest/$a: b"])
def test_a_new_package_has_no_finding(tmp_path, name):
    assert judge("new", tmp_path / name).returncode == 0
    [report] = json.loads(judge("check", tmp_path / name, "--json").stdout)["packages"]
    assert (report["findings"], [each["verdict"] for each in report["submissions"]]) == ([], ["AC", "WA"])


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "problem.yaml").write_text("mine")
    for target in (tmp_path, tmp_path / "problem.yaml", tmp_path / "problem.yaml/below"):
        done = judge("new", target)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert (tmp_path / "problem.yaml").read_text() == "mine"


def test_the_walk_in_the_manual_works_as_written(tmp_path):
    manual = (PROBLEMS.parent / "docs/reference/problems.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```$", manual, re.M | re.S))
    prelude = f'judge() {{ "{sys.executable}" -c "{JUDGE[2]}" "$@"; }}\n'
    done = subprocess.run(["sh", "-ec", prelude + script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("0 errors · 0 warnings") == script.count("judge check")
    assert re.search(r"starts_at_zero.py +\S+ +WA +40 ", done.stdout)
