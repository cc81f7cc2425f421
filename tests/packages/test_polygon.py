import pytest

from judged.packages import load
from tests.packages.making import by_name, content, write_zip

MANIFEST = """<problem short-name="sum">
<names><name language="russian" value="Summa"/><name language="english" value="A Sum"/></names>
<judging input-file="sum.in" output-file="" {judging}><testset name="tests">
  <time-limit>1500</time-limit><memory-limit>67108864</memory-limit><test-count>3</test-count>
  <input-path-pattern>tests/%02d</input-path-pattern><answer-path-pattern>tests/%02d.a</answer-path-pattern>
  <tests>{tests}</tests><groups>{groups}</groups>
</testset></judging>
<files><resources><file path="files/testlib.h"/>{resources}</resources></files>
<assets>
  <checker type="testlib"><source path="{checker}" type="cpp.g++17"/></checker>{assets}
  <validators><validator><source path="files/val.cpp" type="cpp.g++17"/><testset>
    <test-count>2</test-count><input-path-pattern>files/v/%02d</input-path-pattern>
    <tests><test verdict="valid"/><test verdict="invalid"/></tests>
  </testset></validator></validators>
  <solutions>
    <solution tag="main"><source path="solutions/a.py" type="python.pypy3-64"/></solution>
    <solution tag="time-limit-exceeded"><source path="solutions/b.py" type="python.2"/></solution>
  </solutions>
</assets></problem>"""
GROUPED = '<test group="b" points="60"/><test group="b"/><test group="a" points="12.5"/>'
NEEDS = '<group name="{}" points="60" points-policy="complete-group"><dependencies>{}</dependencies></group>'


def polygon(**parts):
    parts = {"tests": '<test sample="true"/><test/><test/>', "checker": "files/check.cpp"} | parts
    blank = dict.fromkeys(("judging", "groups", "resources", "assets"), "")
    names = [f"tests/0{number}{end}" for number in "123" for end in ("", ".a")]
    names += [f"files/{name}" for name in ("check.cpp", "val.cpp", "testlib.h", "v/01", "v/02")]
    names += ["solutions/a.py", "solutions/b.py"]
    names += [f"statement-sections/english/{name}.tex" for name in ("legend", "input", "tutorial")]
    return {name: f"{name}\r\n" for name in names} | {"problem.xml": MANIFEST.format(**blank | parts)}


def test_a_full_package_as_polygon_zips_it(tmp_path, work):
    package = load(write_zip(tmp_path / "sum-7$linux.zip", polygon()), work)
    problem, tests = package.problem, by_name(package)
    assert (problem.slug, problem.title, problem.protocol, problem.scored) == (
        "sum",
        "A Sum",
        "testlib",
        False,
    )
    assert (problem.limits.time_ms, problem.limits.memory_mib) == (1500, 64)
    assert (problem.input_name, problem.output_name) == ("sum.in", None)
    assert list(problem.checkers[0].files) == ["check.cpp", "testlib.h"]
    assert (content(tests["tests/02"].answer), tests["tests/01"].sample) == (b"tests/02.a\n", True)
    assert [(s.source.language, s.expectations[0].bounds) for s in package.solutions] == [
        ("pypy3", "lower"),
        ("python2", "upper"),
    ]
    assert [(case.kind, case.test.name) for case in package.self_tests] == [("invalid_input", "files/v/02")]
    text = content(problem.statement.files[problem.statement.main])
    assert b"legend" in text and b"\\section*{Input}" in text and b"tutorial" not in text


def test_groups_follow_their_dependencies_and_points_are_not_counted_twice(loaded):
    package = loaded(polygon(tests=GROUPED, groups=NEEDS.format("b", '<dependency group="a"/>')))
    a, b = package.problem.root.children
    assert (a.score_rule, a.children[0].accept_score, a.stop_at_failure) == ("sum", "25/2", False)
    assert (b.score_rule, b.max_score, b.requires) == ("min", "60", (a.name,))
    assert (package.problem.scored, package.problem.root.max_score) == (True, "145/2")
    assert package.input_validators[0].args["tests/03"] == ("--testset", "tests", "--group", "a")


def test_an_interactors_sample_stays_hidden(loaded):
    problem = loaded(polygon(assets='<interactor><source path="files/val.cpp"/></interactor>')).problem
    assert ("testlib.h" in problem.interactor.files, problem.samples) == (True, ())


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (polygon() | {"tests/03": None}, "lacks its generated tests"),
        (polygon() | {"tests/01.a": None}, "lacks its generated tests"),
        (polygon(judging='run-count="2"'), "run-count"),
        (polygon(resources='<file><assets><asset name="solution"/></assets></file>'), "graders"),
        (polygon() | {"files/check.cpp": 'quitf(_pc(5), "");'}, "_pc()"),
        (polygon(checker="../check.cpp"), "leaves the package"),
        (polygon(tests=GROUPED, groups=NEEDS.format("b", '<dependency group="b"/>')), "circle"),
        ({"problem.xml": '<!DOCTYPE p [<!ENTITY a "aa">]><problem>&a;</problem>'}, "XML entities"),
        ({"problem.xml": "<problem>"}, "broken XML"),
        ({"problem.xml": "<problem/>"}, "not a Polygon package"),
    ],
)
def test_refusals_name_the_cause(refusal, files, cause):
    assert cause in refusal(files)
