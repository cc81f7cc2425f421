"""A submission cannot choose IE, and a broken checker is no submission's fault."""

import pytest

from judged.source import Source
from tests.judging.making import ECHO, c, group, python

TIGHT = {"checker_seconds": 1, "checker_memory_mib": 128}
FRAGILE = "import sys\nn = int(input())\n{}\nsys.exit(42 if n == 5 else 43)"
DECLARES = "if {}: open(sys.argv[3] + 'judgeerror.txt', 'w').write('beats the jury'); sys.exit(1)"
SCORING = "import sys\nopen(sys.argv[3] + 'score_multiplier.txt', 'w').write(input())\nsys.exit(42)"


def says(text):
    return c(f'puts("{text}");')


@pytest.mark.parametrize(
    ("step", "output", "answer"),
    [
        ("", "five", "5"),
        ("", "five", ""),
        ("", "", ""),
        ("[0] * n", "9999999999", "5"),
        ("while n < 0: pass", "-1", "5"),
        ("if n == 6: sys.exit(0)", "6", "5"),
        ("if n == 6: misspelled", "6", "5"),
        ("if n == 6: open(sys.argv[3] + 'nextpass.in', 'w'); sys.exit(42)", "6", "5"),
        ("while n == 6: print(n)", "6", "5"),
        (DECLARES.format("n < 5"), "4", "5"),
    ],
)
def test_an_output_that_brings_the_checker_down_is_wrong(engine, make, step, output, answer):
    problem = make.problem(make.test("1", "", answer), checkers=(python(FRAGILE.format(step)),), limits=TIGHT)
    judgement = engine.judge(problem, says(output))
    assert (judgement.verdict, judgement.cases[0].checker_failed) == ("WA", True)


@pytest.mark.parametrize(
    ("step", "output", "answer"),
    [
        ("1 / 0", "7", "5"),
        ("if n == 5: 1 / 0", "5", "5"),
        ("sys.exit(0 if n == 5 else 43)", "5", "0"),
        ("if n == 5: misspelled", "5", ""),
        (DECLARES.format("n >= 4"), "4", "5"),
    ],
)
def test_a_broken_checker_stays_an_internal_error(engine, make, step, output, answer):
    problem = make.problem(make.test("1", "", answer), checkers=(python(FRAGILE.format(step)),))
    assert engine.judge(problem, says(output)).verdict == "IE"


def test_a_submitted_output_file_cannot_crash_the_checker_either(engine, make):
    problem = make.problem(make.test("1", "", "5"), checkers=(python(FRAGILE.format("")),), output_only=True)
    assert engine.judge(problem, Source({"1.out": b"\xff"})).verdict == "WA"


@pytest.mark.parametrize(("output", "verdict"), [("nan", "WA"), ("-1", "WA"), ("0.5", "AC"), ("2", "WA")])
def test_a_senseless_score_is_the_outputs_fault(engine, make, output, verdict):
    test = make.test("1", "", "1", accept_score="10", checker_score="bounded")
    problem = make.problem(test, checkers=(python(SCORING),), scored=True)
    assert engine.judge(problem, says(output)).verdict == verdict


@pytest.mark.parametrize(
    ("output", "answer", "verdict"), [("9", "5", "WA"), ("9", "9", "IE"), ("5", "5", "AC")]
)
def test_testlibs_fail_is_a_rejection_unless_the_jurys_answer_gets_it_too(
    engine, make, output, answer, verdict
):
    checker = python("import sys\nsys.exit(3 if int(open(sys.argv[2]).read()) > 5 else 0)")
    problem = make.problem(make.test("1", "", answer), checkers=(checker,), protocol="testlib")
    judgement = engine.judge(problem, says(output))
    assert (judgement.verdict, judgement.cases[0].checker_failed) == (verdict, verdict == "WA")


@pytest.mark.parametrize(("output", "answer", "verdict"), [("1", "oops", "IE"), ("2", "1", "WA")])
def test_an_answer_that_testlib_cannot_read_is_no_fault_of_the_output(engine, make, output, answer, verdict):
    checker = python(
        "import sys\noutput, answer = (open(path).read().split() for path in sys.argv[2:4])\n"
        "if not output[0].isdigit(): sys.exit(2)\n"
        "if answer != output: print(f'FAIL int32 expected ({sys.argv[3]})', file=sys.stderr); sys.exit(3)"
    )
    problem = make.problem(make.test("1", "", answer), checkers=(checker,), protocol="testlib")
    assert engine.judge(problem, says(output)).verdict == verdict


@pytest.mark.parametrize(
    "rule", [{"max_score": "5"}, {"grader": python("print('AC', 1 / (float(input()[3:]) - 9))")}]
)
def test_a_score_that_its_group_cannot_take_is_a_rejection_that_the_jury_hears_of(engine, make, rule):
    root = group("", make.test("1", "", "1", checker_score="required"), **rule)
    checker = python(SCORING.replace("_multiplier", ""))
    judgement = engine.judge(make.problem(root=root, checkers=(checker,), scored=True), says("9"))
    assert (judgement.verdict, judgement.cases[0].checker_failed) == ("WA", True)


def test_a_score_below_its_groups_range_is_a_rejection(engine, make):
    wrong = make.test("1", "1", "2", accept_score="5")
    root = group("", wrong, verdict_rule="always_accept", min_score="1")
    assert engine.judge(make.problem(root=root, scored=True), ECHO).verdict == "WA"


@pytest.mark.parametrize(("divisor", "verdict"), [("sys.stdin.read().count('AC')", "WA"), ("0", "IE")])
def test_a_grader_that_fails_only_on_failures(engine, make, divisor, verdict):
    grader = python(f"import sys; print('AC', 1 / {divisor})")
    root = group("", make.test("1", "1", "2"), grader=grader)
    assert engine.judge(make.problem(root=root, scored=True), ECHO).verdict == verdict


@pytest.mark.parametrize("query", ["x", "1", "? x"])
def test_a_malformed_query_that_crashes_the_interactor_is_wrong(engine, make, query):
    interactor = python("import sys; _, n = input().split(); sys.exit(42 if int(n) == 5 else 43)")
    program = c(f'puts("{query}"); fflush(stdout); getchar();')
    assert engine.judge(make.problem(make.test("1", ""), interactor=interactor), program).verdict == "WA"


def test_a_flood_from_a_child_that_is_never_reaped(engine, make):
    problem = make.problem(
        make.test("1", ""),
        interactor=python("input()"),
        limits={"time_ms": 20_000, "checker_memory_mib": 128},
    )
    program = c(
        "static char x[65536]; memset(x, 32, 65536); if (!fork()) for (;;) write(1, x, 65536); pause();"
    )
    assert engine.judge(problem, program).verdict == "OLE"


@pytest.mark.parametrize("queries", ["for (;;)", "for (int n = 1500; n--;)"])
def test_queries_left_for_a_slow_interactor_get_no_more_time_than_the_program(engine, make, queries):
    interactor = c('while (getchar() != EOF) { usleep(200000); puts("no"); fflush(stdout); } return 43;')
    problem = make.problem(make.test("1", ""), interactor=interactor, limits={"time_ms": 100})
    assert engine.judge(problem, c(f'{queries} puts("q");')).verdict == "TLE"


def test_a_shell_interactor_that_fails_by_itself_never_seems_to_wait_for_the_program(engine, make):
    script = b"#!/bin/sh\nread query\nfor n in 1 2 3 4 5 6 7 8 9 10 11 12; do /bin/true; done\nexit 1\n"
    test = make.test("1", "")
    program = engine.prepare(make.problem(test, interactor=Source({"run": script})), says("x"))
    assert {program.run(test, 5000).verdict for _ in range(40)} == {"IE"}
