"""`judge export`. An export is tried by checking it: the jury's solutions must still get their verdicts."""

import json
import shutil
import zipfile

import pytest

from judged.export.archive import export
from judged.packages import PackageRefusal, find, load
from tests.cli.test_main import SUM, judge
from tests.packages.test_polygon import polygon

PROBLEMS = SUM.parent
MANIFEST = """<problem><names><name language="russian" value="Сумма"/></names>
<judging {judging}><testset name="tests"><time-limit>2500</time-limit><memory-limit>268435456</memory-limit>
<test-count>3</test-count><input-path-pattern>tests/%02d</input-path-pattern>
<answer-path-pattern>tests/%02d.a</answer-path-pattern><tests>{tests}</tests></testset></judging>
<assets><checker><source path="check.py" type="python.3"/></checker>{interactor}
<validators><validator><source path="files/val.cpp" type="cpp.g++17"/></validator></validators><solutions>
<solution tag="main"><source path="solutions/right.py" type="python.3"/></solution>
<solution tag="wrong-answer"><source path="solutions/wrong.py" type="python.3"/></solution>
</solutions></assets></problem>"""
CHECKER = "import sys\nsys.exit(open(sys.argv[2]).read().split() != open(sys.argv[3]).read().split())\n"
INTERACTOR = (
    "import sys\nprint(open(sys.argv[1]).read(), end='', flush=True)\nopen(sys.argv[2], 'w').write(input())\n"
)
HALF = "import sys\nprint('points 50', file=sys.stderr)\nsys.exit(7)\n"


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def doubling(folder, tests='<test sample="true"/><test/><test/>', interactor="", judging="", checker=CHECKER):
    """A Polygon package whose programs speak testlib's protocol. Its second solution fails the last test."""
    files = {f"tests/0{n}{end}": f"{n * times}\n" for n in (1, 2, 3) for end, times in (("", 1), (".a", 2))}
    files |= {
        "problem.xml": MANIFEST.format(tests=tests, interactor=interactor, judging=judging),
        "check.py": checker,
        "files/talk.py": INTERACTOR,
        "files/val.cpp": '#include <cstdio>\nint main() { int n; return scanf("%d", &n) != 1; }\n',
        "solutions/right.py": "print(2 * int(input()))\n",
        "solutions/wrong.py": "print(min(4, 2 * int(input())))\n",
        "statement-sections/russian/legend.tex": "Double $n$.\n",
    }
    return written(folder, files)


def checked(package, tmp_path, format):
    """The names in the export, and each solution's verdict and score when it is checked."""
    target = tmp_path / "out.zip"
    done = judge("export", package, "-o", target, "--format", format)
    assert done.returncode == 0, done.stderr
    (report,) = json.loads(judge("check", target, "--json").stdout)["packages"]
    assert [one for one in report["findings"] if one["level"] == "error"] == []
    results = {one["name"]: (one["verdict"], one["score"]) for one in report["submissions"]}
    return set(zipfile.ZipFile(target).namelist()), results


@pytest.mark.parametrize(
    ("format", "interactor"),
    [
        ("2025-09", ""),
        ("domjudge", '<interactor><source path="files/talk.py" type="python.3"/></interactor>'),
    ],
)
def test_a_polygon_package_is_converted(tmp_path, format, interactor):
    names, results = checked(doubling(tmp_path / "p", interactor=interactor), tmp_path, format)
    assert results == {"accepted/right.py": ("AC", None), "wrong_answer/wrong.py": ("WA", None)}
    if format == "domjudge":
        assert {"problem.pdf", ".timelimit", "problem.yaml", "problem_statement/problem.ru.tex"} <= names
        assert not [name for name in names if name.startswith("data/sample")]  # it is the interactor's secret
    else:
        assert {"out/statement/problem.ru.pdf", "out/data/sample/01.in", "out/data/secret/03.ans"} <= names


def test_a_checkers_percentage_becomes_a_share_of_the_points(tmp_path):
    tests = '<test sample="true"/><test points="20"/><test points="40"/>'
    folder = doubling(tmp_path / "p", tests, "", 'treat-points-from-checker-as-percent="true"', HALF)
    assert judge("export", folder, "-o", tmp_path / "p.zip").returncode == 0
    assert (
        json.loads(judge("run", tmp_path / "p.zip", folder / "solutions/right.py", "--json").stdout)["score"]
        == 30
    )


@pytest.mark.parametrize("format", ["2025-09", "domjudge"])
def test_subtasks_and_what_they_require_keep_their_scores(tmp_path, format):
    _, results = checked(PROBLEMS / "stairs", tmp_path, format)
    assert sorted(score for _, score in results.values()) == [20, 50, 100]


def test_the_time_limit_is_inferred_and_translations_are_kept(tmp_path):
    files = {f"data/secret/1.{end}": "1\n" for end in ("in", "ans")}
    files |= {
        "problem.yaml": "author: Ann\nvalidator_flags: float_tolerance 1e-3\n",
        "problem_statement/problem.tex": "\\problemname{Echo}\nSay it.",
        "problem_statement/problem.sv.tex": "\\problemname{Eko}\nSäg det.",
        "submissions/accepted/a.c": 'int puts(const char*); int main() { puts("1.0001"); }',
        "notes.txt": "",
    }
    done = judge("export", written(tmp_path / "echo", files), "-o", tmp_path / "echo.zip")
    assert "not exported: notes.txt" in done.stderr and "no input validator" in done.stderr
    (tmp_path / "work").mkdir()
    problem = load(tmp_path / "echo.zip", tmp_path / "work").problem
    assert (problem.title, problem.limits.time_ms) == ("Echo", 1000)
    assert [test.checker_args for test in problem.root.tests()] == [("float_tolerance", "1e-3")]
    settings = zipfile.ZipFile(tmp_path / "echo.zip").read("echo/problem.yaml")
    assert b"sv: Eko" in settings and b"credits: Ann" in settings


def legacy(**settings):
    files = {f"data/secret/{name}.{end}": name for name in ("a/1", "a/2", "b/1") for end in ("in", "ans")}
    files |= {f"data/{name.replace('_', '/')}/testdata.yaml": text for name, text in settings.items()}
    return files | {"problem.yaml": "type: scoring\n", "problem_statement/problem.tex": "Text"}


@pytest.mark.parametrize(
    ("files", "format", "cause"),
    [
        (polygon(), "2025-09", "reading sum.in in place of stdin"),
        (legacy(secret="grading: custom") | {"graders/g.py": ""}, "domjudge", "custom grader graders/g.py"),
        (legacy(secret="grader_flags: max always_accept"), "2025-09", "this scoring"),
        (legacy(secret="accept_score: 0.5"), "2025-09", "1.5 points, which is not a whole number"),
        (legacy() | {"include/c/a.h": "int a;"}, "domjudge", "include/"),
    ],
)
def test_what_a_format_lacks_is_refused_by_name(tmp_path, files, format, cause):
    with pytest.raises(PackageRefusal, match=f"the {format} format cannot express .*{cause}"):
        export(load(written(tmp_path / "p", files), tmp_path), format, tmp_path)


def test_only_an_earlier_export_is_replaced(tmp_path):
    assert [judge("export", SUM, "-o", tmp_path / "sum.zip").returncode for _ in range(2)] == [0, 0]
    shutil.make_archive(tmp_path / "sum", "zip", SUM)
    assert "exists already" in judge("export", tmp_path / "sum.zip", "-o", tmp_path / "sum.zip").stderr


def test_an_export_beside_its_folder_is_no_second_problem(tmp_path):
    folder = echo(tmp_path / "echo", {})
    assert judge("export", folder, "-o", tmp_path / "echo.zip").returncode == 0
    assert find(tmp_path) == [folder]
    shutil.rmtree(folder)
    assert find(tmp_path) == [tmp_path / "echo.zip"]


def exported(folder, tmp_path, format):
    """The export of a package, as it loads again."""
    done = judge("export", folder, "-o", tmp_path / "out.zip", "--format", format)
    assert done.returncode == 0, done.stderr
    (tmp_path / "work").mkdir()
    return load(tmp_path / "out.zip", tmp_path / "work"), done.stderr


def echo(folder, more):
    files = {f"data/secret/{name}.{end}": "1\n" for name in ("1", "exact/2") for end in ("in", "ans")}
    files["problem.yaml"] = "problem_format_version: 2025-09\nname: Echo\nlimits: {time_limit: 1}\n"
    return written(folder, files | {"statement/problem.en.md": "Say it.\n"} | more)


def test_a_folder_does_not_take_on_the_flags_of_the_one_above(tmp_path):
    own = "output_validator_args: [float_tolerance, '0.5']\ninput_validator_args: [small]\n"
    folder = echo(tmp_path / "echo", {"data/secret/1.yaml": own, "input_validators/a.py": "exit(42)\n"})
    package, _ = exported(folder, tmp_path, "domjudge")
    assert [test.checker_args for test in package.problem.root.tests()] == [("float_tolerance", "0.5"), ()]
    assert [args for args in package.input_validators[0].args.values() if args] == [("small",)]


def test_validators_whose_names_differ_only_in_the_extension_stay_apart(tmp_path):
    more = {
        "input_validators/valid.py": "exit(42)\n",
        "input_validators/valid.c": "int main() { return 42; }\n",
        "data/secret/test_group.yaml": "input_validator_args: {valid.py: [a], valid.c: [b]}\n",
    }
    package, _ = exported(echo(tmp_path / "echo", more), tmp_path, "2025-09")
    found = {tuple(one.source.files): one.args["secret/1"] for one in package.input_validators}
    assert found == {("valid.py",): ("a",), ("valid.c",): ("b",)}


def test_what_is_left_out_of_data_is_named(tmp_path):
    more = {"data/invalid_answer/1.in": "1\n", "data/invalid_answer/1.ans": "x\n", "data/notes.txt": ""}
    more |= {"data/secret/exact/2.png": "picture", "data/secret/3.png": "", "echo.pdf": ""}
    _, said = exported(echo(tmp_path / "echo", more), tmp_path, "2025-09")
    assert "not exported: data/invalid_answer, data/notes.txt, data/secret/3.png\n" in said
    assert zipfile.ZipFile(tmp_path / "out.zip").read("out/data/secret/exact/2.png") == b"picture"


@pytest.mark.parametrize(
    ("name", "ending"),
    [("files/talk.py", "sys.exit(3)"), ("check.py", "print('partially correct', file=sys.stderr)")],
)
def test_a_fault_of_a_testlib_program_stays_a_judge_error(tmp_path, name, ending):
    interactor = '<interactor><source path="files/talk.py" type="python.3"/></interactor>'
    folder = written(doubling(tmp_path / "p", interactor=interactor), {name: f"{INTERACTOR}{ending}\n"})
    written(folder, {"check.py": f"import sys\n{ending}\n"} if name == "check.py" else {})
    assert judge("export", folder, "-o", tmp_path / "p.zip").returncode == 0
    for package in folder, tmp_path / "p.zip":
        done = judge("run", package, folder / "solutions/right.py", "--json")
        assert json.loads(done.stdout)["verdict"] == "IE"
