import pytest

from judged.judging.results import JudgingOptions
from tests.judging.making import ECHO, c, group, python

# Does as its input file says: an exit code, then pairs of a feedback file and its text.
OBEDIENT = c(
    r"""FILE *in = fopen(argv[1], "r"); int code; char name[99], text[99], path[999];
    fscanf(in, "%d", &code);
    while (fscanf(in, "%s %s", name, text) == 2) {
        sprintf(path, "%s%s", argv[3], name); FILE *f = fopen(path, "w"); fputs(text, f); fclose(f);
    }
    if (code == -1) abort();
    while (code == -2) {}
    return code;"""
)
# The same for testlib: an exit code, then the message.
OBEDIENT_TESTLIB = c(
    r"""int code; char text[99] = ""; fscanf(fopen(argv[1], "r"), "%d %[^\n]", &code, text);
    fputs(text, stderr); return code;"""
)


@pytest.mark.parametrize(
    ("orders", "verdict", "words"),
    [
        ("42", "AC", ""),
        ("43 judgemessage.txt because", "WA", "because"),
        ("0", "IE", "code 0, not 42 or 43"),
        ("3", "IE", "code 3"),
        ("-1", "IE", "SIGABRT"),
        ("-2", "IE", "ran out of time"),
        ("43 nextpass.in x", "WA", "another pass"),
        ("42 nextpass.in x", "IE", "more passes"),
    ],
)
def test_icpc_checker(engine, make, orders, verdict, words):
    problem = make.problem(make.test("1", orders), checkers=(OBEDIENT,), limits={"checker_seconds": 1})
    judgement = engine.judge(problem, ECHO)
    assert (judgement.verdict, words in judgement.message) == (verdict, True)


@pytest.mark.parametrize(
    ("orders", "kind", "score"),
    [
        ("42", "bounded", "100/3"),
        ("42 score.txt 12.5", "bounded", "25/2"),
        ("42 score.txt 33.333333333333336", "bounded", "100/3"),
        ("42 score_multiplier.txt 0.3", "bounded", "10"),
        ("42 score.txt 1e3", "required", "1000"),
        ("43", "required", "0"),
        ("42", "optional", "100/3"),
        ("42 score.txt 50", "optional", "50"),
        ("43 score.txt 50", "optional", "0"),
        ("42 score.txt junk", "ignored", "100/3"),
        ("42", "required", None),
        ("42 score.txt 1", "never", None),
        ("43 score.txt 1", "bounded", "0"),
        ("42 score.txt 34", "bounded", None),
        ("42 score.txt -1", "bounded", None),
        ("42 score.txt nan", "required", None),
        ("42 score.txt 1e999999999", "required", None),
        ("42 score_multiplier.txt 1.5", "bounded", None),
        ("42 score.txt 1 score_multiplier.txt 1", "bounded", None),
    ],
)
def test_a_checkers_score_is_exact_or_else_an_internal_error(engine, make, orders, kind, score):
    test = make.test("1", orders, accept_score="100/3", checker_score=kind)
    judgement = engine.judge(make.problem(test, checkers=(OBEDIENT,), scored=True), ECHO)
    assert (judgement.exact_score, judgement.verdict == "IE") == (score, score is None)


def test_the_checker_gets_input_answer_flags_and_output(engine, make):
    checker = python(
        "import sys\ngiven, answer, feedback, flag = sys.argv[1:]\n"
        "seen = open(given).read() + open(answer).read() + flag + input()\n"
        "open(feedback + 'teammessage.txt', 'w').write(seen)\n"
        "sys.exit(42)"
    )
    problem = make.problem(make.test("1", "i", "a", checker_args=("f",)), checkers=(checker,))
    assert engine.judge(problem, c('puts("o");')).cases[0].team_message == "iafo"


def test_every_checker_must_accept(engine, make):
    problem = make.problem(make.test("1", "43"), checkers=(c("return 42;"), OBEDIENT))
    assert engine.judge(problem, ECHO).verdict == "WA"


def test_a_checker_that_does_not_compile_is_not_the_contestants_ce(engine, make):
    judgement = engine.judge(make.problem(make.test("1", "1"), checkers=(c("oops", "check.c"),)), ECHO)
    assert (judgement.verdict, "check.c does not build" in judgement.message) == ("IE", True)


@pytest.mark.parametrize(
    ("orders", "verdict", "score"),
    [
        ("0 ok", "AC", 10),
        *((f"{code} no", "WA", 0) for code in (1, 2, 4, 8)),
        ("7 points 2.5 close", "AC", 2.5),
        ("7 points 0.0 worthless", "WA", 0),
        ("3 FAIL", "IE", None),
        ("42", "IE", None),
        ("0 partially correct (0)", "IE", None),
    ],
)
def test_testlib_checker(engine, make, orders, verdict, score):
    test = make.test("1", orders, accept_score="10", checker_score="bounded")
    problem = make.problem(test, checkers=(OBEDIENT_TESTLIB,), protocol="testlib", scored=True)
    judgement = engine.judge(problem, ECHO)
    assert (judgement.verdict, judgement.score) == (verdict, score)


@pytest.mark.parametrize(("answer", "verdict"), [("y", "AC"), ("z", "WA")])
def test_a_testlib_checker_reads_the_interactors_log(engine, make, answer, verdict):
    interactor = c('puts("x"); fflush(stdout); fputc(getchar(), fopen(argv[2], "w"));')
    checker = c('return fgetc(fopen(argv[2], "r")) != fgetc(fopen(argv[3], "r"));')
    fields = {"protocol": "testlib", "interactor": interactor, "checkers": (checker,)}
    problem = make.problem(make.test("1", "", answer), **fields)
    assert engine.judge(problem, c("putchar(getchar() + 1);")).verdict == verdict


@pytest.mark.parametrize(
    ("interactor", "program", "verdict"),
    [
        ("import sys; input(); sys.exit(42)", "return 0;", "WA"),  # an EOFError
        ("import sys; input(); 1 / 0", 'puts("x");', "IE"),
        ("import sys; sys.stdin.read()", 'puts("x");', "IE"),  # exits with 0
        ("import sys; print('x\\n' * 10**6); sys.exit(43)", "return 0;", "WA"),
    ],
)
def test_an_interactors_crash_is_the_programs_fault_only_after_it_hung_up(
    engine, make, interactor, program, verdict
):
    if "1 / 0" in interactor and engine.sandbox.backend == "gvisor":
        pytest.skip("gVisor does not show whether an interactor that sleeps is waiting for input")
    problem = make.problem(make.test("1", ""), interactor=python(interactor))
    assert engine.judge(problem, c(program)).verdict == verdict


def test_a_slow_interactor_does_not_use_up_the_programs_time(engine, make):
    interactor = c(
        'while (clock() < 1300000) {} puts("x"); fflush(stdout); return getchar() == 120 ? 42 : 43;'
    )
    problem = make.problem(make.test("1", ""), interactor=interactor, limits={"time_ms": 100})
    assert engine.judge(problem, c("putchar(getchar());")).verdict == "AC"


def test_a_backlog_of_queries_that_exhausts_the_interactor_is_the_programs_fault(engine, make):
    interactor = c("for (long n = 1; getchar() != EOF; n++) while (clock() < n * 1000) {} return 43;")
    limits = {"time_ms": 50, "checker_seconds": 1}
    problem = make.problem(make.test("1", ""), interactor=interactor, limits=limits)
    assert engine.judge(problem, c('printf("%9999d", 1); fflush(stdout); for (;;) {}')).verdict == "TLE"


@pytest.mark.parametrize(
    ("reading", "times", "verdict"),
    [
        ("input()", 4000, "OLE"),
        ("sys.stdin.read(); 1 / 0", 30, "WA"),
        ("sys.stdin.read(); sys.exit(42)", 30, "AC"),
        ("sys.stdin.read(); sys.exit(0)", 30, "IE"),
    ],
)
def test_a_flood_is_the_programs_fault_only_if_the_interactor_dies(engine, make, reading, times, verdict):
    limits = {"time_ms": 20_000, "checker_memory_mib": 128}
    problem = make.problem(make.test("1", ""), interactor=python(f"import sys; {reading}"), limits=limits)
    program = c(f"static char x[65537]; memset(x, 120, 65536); for (int n = {times}; n--;) fputs(x, stdout);")
    assert engine.judge(problem, program).verdict == verdict


def test_an_interactor_that_spins_is_not_the_programs_fault(engine, make):
    limits = {"time_ms": 50, "checker_seconds": 1}
    problem = make.problem(make.test("1", ""), interactor=c("for (;;) {}"), limits=limits)
    assert engine.judge(problem, c("getchar();")).verdict == "IE"


def test_an_interactive_sample_does_not_show_the_interactors_files(engine, make):
    problem = make.problem(make.test("1", "43 x SECRET", sample=True), interactor=OBEDIENT)
    assert "SECRET" not in repr(engine.judge(problem, ECHO, JudgingOptions(samples_only=True)))


@pytest.mark.parametrize("role", ["checkers", "interactor"])
def test_each_pass_has_a_new_input_a_fresh_sandbox_and_the_same_feedback_folder(engine, make, role):
    judge = python(
        "import sys\nfrom pathlib import Path\n"
        "given, _, feedback = map(Path, sys.argv[1:4])\nturn = int(given.read_text())\n"
        "print(turn, flush=True)\n"
        "with open(feedback / 'judgemessage.txt', 'a') as log: log.write(input())\n"
        "if turn < 3: (feedback / 'nextpass.in').write_text(str(turn + 1))\n"
        "sys.exit(42)"
    )
    program = c('printf("%c%d ", getchar(), access("mark", F_OK)); fopen("mark", "w");')
    fields = {role: (judge,) if role == "checkers" else judge}
    judgement = engine.judge(make.problem(make.test("1", "1"), limits={"passes": 3}, **fields), program)
    assert (judgement.verdict, judgement.cases[0].message) == ("AC", "1-1 2-1 3-1")


def test_a_custom_grader_gets_its_flags_and_a_line_per_child(engine, make):
    grader = python("import sys; print('AC', sys.argv[1] if sys.stdin.read() == 'AC 1.5\\nWA 0.0\\n' else 0)")
    tests = make.test("1", "1", accept_score="3/2"), make.test("2", "2", "other")
    root = group("", *tests, stop_at_failure=False, grader=grader, grader_args=("0.1",))
    judgement = engine.judge(make.problem(root=root, scored=True), ECHO)
    assert (judgement.verdict, judgement.exact_score) == ("AC", "1/10")


def test_the_program_sees_the_end_of_its_input_when_the_interactor_closes_its_output(engine, make):
    interactor = c('puts("x"); fclose(stdout); return getchar() == 50 ? 42 : 43;')
    program = c('int count = 0; while (getchar() != EOF) count++; printf("%d", count);')
    assert engine.judge(make.problem(make.test("1", ""), interactor=interactor), program).verdict == "AC"
