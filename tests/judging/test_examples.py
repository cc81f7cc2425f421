"""Every solution in problems/ gets the verdict that its folder promises."""

import pytest

from judged.judging.results import JudgingOptions
from judged.judging.timelimit import with_time_limit
from judged.languages import MissingToolchain
from judged.packages import load, read_source
from tests.judging.making import PROBLEMS

BY_FOLDER = {"accepted": "AC", "wrong_answer": "WA", "time_limit_exceeded": "TLE", "run_time_error": "RE"}
BY_NAME = {"memory.c": "MLE", "flood.c": "OLE", "typo.c": "CE"}
SCORES = {"formula.c": 100, "loop.c": 50, "no_modulo.c": 20}


@pytest.mark.parametrize(
    "path", sorted(PROBLEMS.glob("*/submissions/*/*")), ids=lambda path: f"{path.parts[-4]}/{path.name}"
)
def test_example(engine, tmp_path, path):
    verdict = BY_NAME.get(path.name) or BY_FOLDER[path.parent.name]
    problem = with_time_limit(load(path.parents[2], tmp_path).problem, 200 if verdict == "TLE" else 5000)
    try:
        judgement = engine.judge(problem, read_source(path), JudgingOptions(jury=True))
    except MissingToolchain as missing:
        pytest.skip(str(missing))
    failures = [case.verdict for case in judgement.cases if case.verdict != "AC"]
    assert (next(iter(failures), judgement.verdict), judgement.score) == (verdict, SCORES.get(path.name))


def test_the_jurys_solutions_to_an_output_only_problem_need_no_language(tmp_path):
    solutions = load(PROBLEMS / "queens", tmp_path).solutions
    assert [solution.name for solution in solutions] == ["accepted/mirrored", "wrong_answer/diagonal"]
