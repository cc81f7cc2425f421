import pytest

from judged.errors import InputError
from judged.judging.known import KnownResults
from judged.judging.results import CaseDone, Compiled, JudgingOptions
from judged.judging.selection import allows
from judged.languages import languages
from judged.source import Source
from tests.judging.making import BURN, ECHO, c, group, python


@pytest.fixture
def three(make):
    return make.problem(make.test("s", "1", sample=True), make.test("a", "2", "wrong"), make.test("b", "3"))


def test_cases_stream_in_order_and_stop_at_the_first_failure(engine, three):
    events = []
    judgement = engine.judge(three, ECHO, report=events.append)
    assert events == [Compiled("c", 3, 2000, 64), *map(CaseDone, judgement.cases)]
    assert [(case.name, case.verdict) for case in judgement.cases] == [("s", "AC"), ("a", "WA")]
    assert (judgement.failed_case, judgement.cases_passed, judgement.cases_total) == ("a", 1, 3)
    assert judgement.language == "c" and judgement.toolchain and judgement.sandbox.startswith("Sandbox: ")


def test_all_tests_goes_on_and_keeps_detail_only_for_samples_and_failures(engine, three):
    judgement = engine.judge(three, ECHO, JudgingOptions(all_tests=True))
    assert (judgement.verdict, judgement.failed_case, judgement.cases_passed) == ("WA", "a", 2)
    assert [case.detail and case.detail.expected for case in judgement.cases] == ["1", "wrong", None]


def test_samples_only(engine, three, make):
    assert [case.name for case in engine.judge(three, ECHO, JudgingOptions(samples_only=True)).cases] == ["s"]
    with pytest.raises(InputError, match="no sample"):
        engine.judge(make.problem(make.test("a", "1")), ECHO, JudgingOptions(samples_only=True))


def test_own_input_is_run_unchecked_and_its_output_kept(engine, three):
    judgement = engine.judge(three, ECHO, JudgingOptions(input=b"x" * 5000))
    assert (judgement.verdict, judgement.cases[0].detail.output) == ("AC", "x" * 5000)
    assert engine.judge(three, ECHO, JudgingOptions(input=b"")).cases[0].name == "input"


def test_detail_starts_near_a_late_difference(engine, make):
    lines = "".join(f"{number}\n" for number in range(1, 1000))
    problem = make.problem(make.test("1", lines, lines.replace("\n500\n", "\nother\n")))
    detail = engine.judge(problem, ECHO).cases[0].detail
    assert detail.expected.startswith("… from line 497\n497\n498\n499\nother\n")
    assert detail.output.startswith("… from line 497\n497\n498\n499\n500\n")


def test_a_shared_test_runs_once_and_counts_in_each_group(engine, make):
    ran = []
    first = group("a", make.test("a/1", "1", accept_score="10"))
    second = group("b", make.test("b/1", "1", accept_score="20"), make.test("b/2", "1", args=("x",)))
    known = KnownResults(on_new=lambda key, result: ran.append(key))
    judgement = engine.judge(make.problem(first, second, scored=True), ECHO, known=known)
    assert (len(ran), judgement.score, judgement.cases_passed) == (2, 30, 3)


def test_per_test_arguments_and_files_reach_that_test_alone(engine, make):
    source = c('FILE *f = fopen("extra/x", "r"); printf("%s %c", argv[argc > 1], f ? fgetc(f) : 45);')
    given = make.test("1", "", "arg y", args=("arg",), files={"extra/x": make.file("y")})
    assert engine.judge(make.problem(given, make.test("2", "", "b -", args=("b",))), source).verdict == "AC"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ('fputc(fgetc(fopen("in.txt", "r")), fopen("out.txt", "w"));', "AC"),
        ('puts("5");', "WA"),
        ('FILE *f = fopen("out.txt", "w"); for (;;) fputs("flood", f);', "OLE"),
        ('symlink("in.txt", "out.txt");', "WA"),
    ],
)
def test_named_input_and_output_files(engine, make, body, verdict):
    problem = make.problem(make.test("1", "5"), input_name="in.txt", output_name="out.txt")
    assert engine.judge(problem, c(body)).verdict == verdict


def test_a_submission_of_several_files(engine, make):
    files = {
        "main.c": b'#include <stdio.h>\n#include "five.h"\nint main(void) { printf("%d", five()); }',
        "five.h": b"int five(void);",
        "five.c": b"int five(void) { return 5; }",
    }
    assert engine.judge(make.problem(make.test("1", "5")), Source(files)).verdict == "AC"


def test_multipliers_apply_only_where_the_problem_or_the_organiser_says(engine, make):
    def limits(options, **fields):
        events = []
        engine.judge(make.problem(make.test("1", "1"), **fields), python("print(1)"), options, events.append)
        return events[0].time_limit_ms, events[0].memory_limit_mib

    profile = languages()["python3"]
    lenient = 2000 * profile.time_multiplier, 64 + profile.extra_memory_mib
    assert limits(JudgingOptions()) == (2000, 64)
    assert limits(JudgingOptions(), language_multipliers=True) == lenient != (2000, 64)
    assert limits(JudgingOptions(time_multipliers={"python3": 1.5})) == (3000, 64)
    slow = make.problem(make.test("1", "100"), limits={"time_ms": 50})
    assert engine.judge(slow, BURN).verdict == "TLE"
    assert engine.judge(slow, BURN, JudgingOptions(time_multipliers={"c": 10})).verdict == "AC"


def test_judging_ends_as_tle_when_its_budget_is_spent(engine, make):
    problem = make.problem(*(make.test(str(ms), str(ms)) for ms in range(100, 200)))
    judgement = engine.judge(problem, BURN, JudgingOptions(budget_seconds=0.15))
    assert (judgement.verdict, "all the time" in judgement.message) == ("TLE", True)
    assert len(judgement.cases) < 100


@pytest.mark.parametrize(
    ("source", "fields", "words"),
    [
        (Source({"a.c": b" \n"}), {}, "is empty"),
        (Source({"a.xyz": b"1"}), {}, "language"),
        (ECHO, {"languages": ("java",)}, "does not allow C"),
        (Source({"a.cpp": b"1"}), {"languages": ("c",)}, r"does not allow C\+\+"),
        (Source({"a.kt": b"1"}), {"languages": ("java",)}, "does not allow Kotlin"),
        (Source({"a.c": b"/" * 2000}), {"limits": {"source_kib": 1}}, "source limit"),
        (ECHO, {"limits": {"time_ms": None}}, "no time limit"),
    ],
)
def test_what_cannot_be_judged_is_refused(engine, make, source, fields, words):
    with pytest.raises(InputError, match=words):
        engine.judge(make.problem(make.test("1", "1"), **fields), source)


@pytest.mark.parametrize(
    ("code", "ids"),
    [("c++", "cpp"), ("python3", "pypy3 python3"), ("python", "pypy3 python3"), ("pypy3", "pypy3")],
)
def test_a_language_is_allowed_by_any_name_and_with_its_variants(make, code, ids):
    problem = make.problem(make.test("1", "1"), languages=(code,))
    assert [id for id, language in languages().items() if allows(problem, language)] == ids.split()


def test_output_only_files_are_matched_to_tests_by_name(engine, make):
    tests = [
        make.test(name, "", name, sample=name == "sample/1")
        for name in ("sample/1", "secret/1", "secret/2.b")
    ]
    problem = make.problem(*tests, output_only=True, limits={"time_ms": None})

    def verdicts(files):
        return [
            case.verdict
            for case in engine.judge(problem, Source(files), JudgingOptions(all_tests=True)).cases
        ]

    assert verdicts({"1.out": b"\xef\xbb\xbfsecret/1\r\n", "data/secret/2.b.txt": b"secret/2.b"}) == [
        "AC",
        "AC",
    ]
    assert verdicts({"out/1.OUT": "secret/1".encode("utf-16"), "out/2.b": b"secret/2.b"}) == ["AC", "AC"]
    assert verdicts({"sample/1.out": b"sample/1", "secret/1.out": b"secret/1"}) == ["AC", "WA"]
    assert verdicts({"2.b.out": b"x" * (2 << 20)}) == ["WA", "OLE"]


def test_a_binary_output_file_is_judged_as_it_is(engine, make):
    test = make.test("1", "", "PNG\r\n\0", checker_args=("space_change_sensitive",))
    judgement = engine.judge(make.problem(test, output_only=True), Source({"1.png": b"PNG\r\n\0"}))
    assert judgement.verdict == "AC"
