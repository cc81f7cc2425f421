import pytest

from judged.packages import load
from tests.packages.making import by_name, content, findings, write

NAMINGS = [
    ("#.in", "#.out"),
    ("#.in", "#.ans"),
    ("#.in", "#.sol"),
    ("#.IN", "#.OK"),
    ("Test #.in", "test #.out"),
    ("input#.txt", "output#.txt"),
    ("input/input#.txt", "output/output#.txt"),
    ("in/#.txt", "out/#.txt"),
    ("in/#.in", "out/#.out"),
    ("inputs/#", "expected_output/#"),
    ("tests/#", "tests/#.a"),
    ("#.dat", "#.ans"),
    ("task.in.#a", "task.out.#a"),
    ("#.in.txt", "#.out.txt"),
    ("case#_input.txt", "case#_expected_output.txt"),
    ("#/input.txt", "#/output.txt"),
    ("data/secret/#.in", "data/secret/#.out"),
    ("data/a#.in", "data/a#.ans"),
]


def named(given, answer):
    return {name.replace("#", n): f"{n}\n" for n in ("1", "2", "10") for name in (given, answer) if name}


@pytest.mark.parametrize(("given", "answer"), NAMINGS)
def test_usual_namings_pair_up_in_natural_order(loaded, given, answer):
    clutter = dict.fromkeys(("sol.cpp", "input.py", "a.out", "README.md", "notes.txt", "Makefile"), "x")
    package = loaded(named(given, answer) | clutter)
    assert [(content(t.input), content(t.answer)) for t in by_name(package).values()] == [
        (n, n) for n in (b"1\n", b"2\n", b"10\n")
    ]
    assert next(iter(package.origins.values())).answer == answer.replace("#", "1")
    assert package.findings == ()


@pytest.mark.parametrize("given", sorted({given for given, _ in NAMINGS} - {"#.dat"}))
def test_answers_written_where_the_loader_says_are_found_again(loaded, work, tmp_path, given):
    package = loaded(named(given, None), unanswered=True)
    write(tmp_path / "sum", {package.origins[name].answer: "a" for name in package.unanswered})
    again = load(tmp_path / "sum", work)
    assert (len(by_name(again)), again.unanswered) == (3, ())
    assert "unpaired-file" not in dict(findings(again))


def test_defaults_and_samples(loaded):
    problem = loaded({"sample1.in": "", "sample1.out": "", "t.in": "", "t.out": ""}).problem
    assert (problem.format, problem.limits.time_ms, problem.limits.memory_mib) == ("plain", 2000, 256)
    assert [(t.sample, t.checker_args) for t in problem.root.tests()] == [
        (True, ("case_sensitive",)),
        (False, ("case_sensitive",)),
    ]
    assert (problem.language_multipliers, [sample.name for sample in problem.samples]) == (True, ["sample1"])


@pytest.mark.parametrize(
    "yaml", ["limits: {time_limit: 0.5, memory: 64}", "Time Limit: .5\nmemory_limit: 64"]
)
def test_limits_from_a_settings_file(loaded, yaml):
    limits = loaded({"1.in": "", "1.out": "", "problem.yaml": yaml}).problem.limits
    assert (limits.time_ms, limits.memory_mib) == (500, 64)


def test_unpaired_files_are_reported_and_left_out(loaded):
    package = loaded({"1.in": "", "1.ans": "jury", "1.out": "mine", "2.in": "", "3.out": ""})
    assert [content(test.answer) for test in by_name(package).values()] == [b"jury"]
    assert findings(package) == {("unpaired-file", name) for name in ("1.out", "2.in", "3.out")}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "has no tests"),
        ({"1.in": ""}, "--write-answers"),
        ({"1.in": "", "input1.txt": "", "1.out": ""}, "names the same test"),
        ({"1.in": "", "1.out": "", "checker.cpp": ""}, "checker.cpp: a checker"),
        ({"1.in": "", "1.out": "", "problem.yaml": "time_ms: 500"}, "'time_ms' is not supported"),
        ({"a/problem.yaml": "", "a/1.in": "", "a/1.out": ""}, "holds problems, such as a"),
    ],
)
def test_refusals_name_the_cause(refusal, files, cause):
    assert cause in refusal(files)


@pytest.mark.parametrize(("given", "answer"), [("in/in03", "out/in03"), ("I.1", "O.1"), ("A.in1", "A.out1")])
def test_the_names_of_atcoder_and_of_old_contests(loaded, given, answer):
    [test] = loaded({given: "given", answer: "answer"}).problem.root.tests()
    assert (content(test.input), content(test.answer)) == (b"given", b"answer")


@pytest.mark.parametrize(("manifest", "name"), [("task.yaml", "CMS"), ("problem.json", "TPS")])
def test_another_judges_task_is_refused_by_name(refusal, manifest, name):
    assert f"a {name} task" in refusal({manifest: "{}", "input/input0.txt": "1", "output/output0.txt": "1"})
