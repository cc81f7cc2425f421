"""`judge new --function`, as a lecturer uses it."""

import json
import subprocess

import pytest

from judged.packages import load
from tests.functions.making import write_exercise
from tests.served import JUDGE


def judge(*args):
    return subprocess.run([*JUDGE, *map(str, args)], capture_output=True, text=True)


@pytest.mark.parametrize(
    "signature",
    ["read() -> list[list[bool]]", "count(string: str, name: list[long], size: bool, title: float) -> str"],
)
def test_a_new_exercise_passes_the_strict_check(tmp_path, signature):
    assert judge("new", tmp_path / "made", "--function", signature).returncode == 0
    done = judge("check", tmp_path / "made", "--strict", "--json")
    [report] = json.loads(done.stdout)["packages"]
    assert (done.returncode, report["findings"]) == (0, [])
    assert [each["verdict"] for each in report["submissions"]] == ["AC", "WA", "WA", "WA"]


def test_a_bad_signature_writes_nothing(tmp_path):
    done = judge("new", tmp_path / "made", "--function", "f(x)")
    assert (done.returncode, done.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])


def test_the_check_names_a_mistyped_test(tmp_path):
    folder = write_exercise(tmp_path / "mean", tests={"secret/2": ("mean([1, '2'])", "1")})
    done = judge("check", folder, "--only", "data")
    assert done.returncode == 1 and "data/secret/2.in" in done.stdout and "values are written" in done.stdout


def test_an_exported_exercise_keeps_its_calls_starter_code_and_hints(tmp_path):
    done = judge("export", write_exercise(tmp_path / "mean"), "-o", tmp_path / "mean.zip")
    assert done.returncode == 0, done.stderr
    (tmp_path / "work").mkdir()
    problem = load(tmp_path / "mean.zip", tmp_path / "work").problem
    *_, secret = problem.root.tests()
    assert problem.function and "templates/java/Solution.java" in problem.attachments
    assert secret.description.startswith("A call") and secret.hint.startswith("Try")
