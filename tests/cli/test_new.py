import json
import subprocess
import sys

import pytest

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
