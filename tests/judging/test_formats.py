"""Packages, loaded and judged, give what their own format says."""

import pytest

from judged.packages import load
from judged.source import Source
from tests.judging.making import ECHO, c
from tests.packages.making import MODERN, icpc, write
from tests.packages.test_polygon import polygon

TIMED = MODERN + "limits: {time_limit: 5, output: 1}\n"
SAME = {"data/secret/1.in": "5\n", "data/secret/1.ans": "5\n"}


@pytest.fixture
def judge(engine, tmp_path):
    def judge(files, source=ECHO):
        package = load(write(tmp_path / "sum", files), write(tmp_path / "work", {}))
        return engine.judge(package.problem, source)

    return judge


def modern(yaml="", files=None):
    return icpc(TIMED + yaml, SAME | (files or {}), tests=())


@pytest.mark.parametrize(("yaml", "verdict"), [("", "WA"), ("allow_file_writing: true", "AC")])
def test_files_may_be_written_only_where_the_package_allows_it(judge, yaml, verdict):
    assert judge(modern(yaml), c('if (fopen("notes", "w")) puts("5");')).verdict == verdict


@pytest.mark.parametrize("stream", ["stderr", 'fopen("notes", "w")'])
def test_all_that_a_run_writes_counts_together(judge, stream):
    source = c(f'printf("%700000d", 5); fprintf({stream}, "%700000d", 5);')
    assert judge(modern("allow_file_writing: true"), source).verdict == "OLE"


def test_an_answer_above_the_usual_output_limit_can_be_printed(judge):
    assert judge({"1.in": "", "1.out": " " * 11_000_000 + "5"}, c('printf("%11000001d", 5);')).verdict == "AC"


def test_a_validator_finds_the_submitted_files_but_they_replace_none_of_its_own(judge):
    validator = (
        "import glob, sys\n"
        "sys.exit(43 - (sorted(glob.glob('*')) == ['main.c', 'words'] and open('words').read() == 'own'))"
    )
    files = modern(files={"output_validator/v.py": validator, "output_validator/words": "own"})
    assert (
        judge(files, Source(ECHO.files | {"words": b"forged", ".test/feedback/nextpass.in": b""})).verdict
        == "AC"
    )


def test_a_validator_may_be_a_python_package_with_a_stray_copy_beside_it(judge):
    files = {"__init__.py": "BASE = 40", "codes.py": "from . import BASE\nOK = BASE + 2", "v (copy).cpp": ""}
    files["__main__.py"] = "from .codes import OK\nraise SystemExit(OK)"
    assert (
        judge(modern(files={f"output_validator/{name}": text for name, text in files.items()})).verdict
        == "AC"
    )


def test_legacy_flags_can_name_the_one_validator_to_use(judge):
    files = {
        ".timelimit": "5",
        "data/secret/testdata.yaml": "output_validator_flags: {name: lenient, flags: 42}",
        "output_validators/lenient.py": "import sys; sys.exit(int(sys.argv[4]))",
        "output_validators/strict.py": "raise SystemExit(43)",
    }
    assert judge(icpc("validation: custom", SAME | files, tests=())).verdict == "AC"


@pytest.mark.parametrize(
    ("mark", "score"),
    [
        ({"domjudge-problem.ini": "timelimit = 5"}, 30),
        ({"submissions/accepted/a.py": "# @EXPECTED_SCORE@: 100"}, 30),
        ({"data/secret/a/testdata.yaml": "accept_score: 30\nrange: 0 30"}, 30),
        ({"domjudge-problem.ini": "", "data/secret/a/testdata.yaml": "accept_score: 30\nrange: 0 60"}, 0),
        ({}, 0),
    ],
)
def test_a_package_for_domjudge_is_scored_as_domjudge_does(judge, mark, score):
    files = {f"data/secret/{name}.{end}": "5" for name in ("a/1", "a/2", "b/1") for end in ("in", "ans")}
    files |= {
        ".timelimit": "5",
        "data/secret/b/1.ans": "6",
        "data/secret/testdata.yaml": "on_reject: continue",
    }
    files |= {
        "data/secret/a/testdata.yaml": "accept_score: 30",
        "data/secret/b/testdata.yaml": "accept_score: 70",
    }
    judgement = judge(icpc("type: scoring", files | mark, tests=()))
    assert (judgement.verdict, judgement.score) == ("WA", score)


def graded(checker, policy="each-test", judging="", needs=""):
    """Group a has the first two tests and 40 points, and group b the third and 60."""
    tests = '<test group="a" points="20"/><test group="a" points="20"/><test group="b" points="60"/>'
    groups = f'<group name="a" points-policy="{policy}"/><group name="b">{needs}</group>'
    files = polygon(tests=tests, groups=groups, judging=judging, checker="files/check.py")
    files["files/check.py"] = f"import sys\ntest = int(open(sys.argv[1]).read()[-3:])\n{checker}"
    return files | {"problem.xml": files["problem.xml"].replace("1500", "5000")}


def points(*each):
    return f"print('points', {each}[test - 1], file=sys.stderr); sys.exit(7)"


@pytest.mark.parametrize(("policy", "score"), [("each-test", 5 + 10 + 60), ("complete-group", 10 + 60)])
def test_polygon_points_as_percent(judge, policy, score):
    files = graded(points(25, 50, 100), policy, 'treat-points-from-checker-as-percent="true"')
    assert judge(files).score == score


def test_no_points_is_no_pass_and_opens_no_dependent_group(judge):
    judgement = judge(graded(points(0, 20, 60), needs='<dependencies><dependency group="a"/></dependencies>'))
    assert (judgement.verdict, judgement.score) == ("WA", 20)


def test_a_polygon_checker_that_asks_is_told_the_group(judge):
    checker = "sys.exit(sys.argv[4:] != ['--testset', 'tests', '--group', 'aab'[test - 1]])"
    assert judge(graded(checker)).score == 100


@pytest.mark.parametrize(
    "names", [["a/../../x"], ["/x"], ["d" * 300 + "/x"], ["a b.c", "a b.c/x"]], ids=range(4)
)
def test_no_name_of_a_submitted_file_upsets_the_validators_folder(judge, names):
    source = Source(dict.fromkeys(names, ECHO.files["main.c"]), language="c")
    assert judge(modern(files={"output_validator/v.py": "exit(42)"}), source).verdict == "AC"
