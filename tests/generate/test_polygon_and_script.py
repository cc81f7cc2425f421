import pytest

from judged.errors import InputError
from tests.check.making import RIGHT, c_text
from tests.generate.making import PRINTS

MANIFEST = """<problem><judging><testset name="tests">
<time-limit>1000</time-limit><test-count>4</test-count>
<input-path-pattern>tests/%02d</input-path-pattern><answer-path-pattern>tests/%02d.a</answer-path-pattern>
<tests><test method="manual"/><test cmd="print 2"/>
<test cmd="many" from-file="1"/><test cmd="many" from-file="2"/></tests>
</testset></judging>
<files><executables>
<executable><source path="files/print.c"/></executable><executable><source path="files/many.c"/></executable>
</executables></files>
<assets>ASSETS
<solutions><solution tag="main"><source path="solutions/right.c"/></solution></solutions></assets>
</problem>"""
TOOLS = (
    'set -e\nmkdir -p secret\ntc() { echo "$3" >"secret/$1.in"; ./right <"secret/$1.in" >"secret/$1.ans"; }\n'
)
SCRIPT = """#!/usr/bin/env bash
. ../../tools/gen.sh
gcc -fsanitize=address -o right ../submissions/accepted/right.c
tc one echo 1
ln -sf one.in secret/same.in; ln -sf one.ans secret/same.ans
"""


@pytest.fixture
def polygon(ruled):
    ruled.write(dict.fromkeys(("data", "generators", "problem.yaml", "submissions", "input_validators")))
    many = c_text('fputs("3\\n", fopen("1", "w")); fputs("4\\n", fopen("2", "w"));')
    files = {"files/print.c": PRINTS, "files/many.c": many, "solutions/right.c": RIGHT, "tests/01": "1\r\n"}
    return ruled.write({"problem.xml": MANIFEST.replace("ASSETS", ""), **files})


@pytest.fixture
def scripted(ruled):
    return ruled.write({"generators": None, "../tools/gen.sh": TOOLS, "data/generator.sh": SCRIPT})


def test_a_standard_polygon_package(polygon):
    assert polygon.secret() == {f"tests/0{n}": (f"{n}\n",) * 2 for n in range(1, 5)}
    assert len(polygon.generate().written) == 7


def test_the_answer_of_an_interactive_polygon_test_is_what_its_interactor_wrote(polygon):
    talks = (
        'int n; fscanf(fopen(argv[1], "r"), "%d", &n); printf("%d\\n", n); fflush(stdout); scanf("%d", &n);'
    )
    assets = (
        '<interactor><source path="files/i.c"/></interactor><checker><source path="files/c.c"/></checker>'
    )
    files = {
        "files/i.c": c_text(talks + 'fprintf(fopen(argv[2], "w"), "got %d", n);'),
        "files/c.c": c_text(""),
    }
    polygon.write({"problem.xml": MANIFEST.replace("ASSETS", assets), **files})
    assert polygon.secret()["tests/02"] == ("2\n", "got 2")


def test_a_script_runs_once_on_a_copy_with_its_tools(scripted, monkeypatch):
    before = scripted.tree()
    assert scripted.secret() == {"one": ("1\n", "1\n"), "same": ("1\n", "1\n")} and scripted.tree() == before
    scripted.write({"submissions/wrong_answer/new.c": RIGHT, "statement/problem.en.md": "Other words."})
    monkeypatch.setattr(scripted.sandbox, "run", None)
    assert len(scripted.secret()) == 2


def test_a_line_that_is_added_to_a_script_is_a_test(scripted):
    assert scripted.generate().ok and (scripted.folder / "data/secret/same.in").is_symlink()
    scripted.write(
        {".generated": None, "data/generator.sh": (SCRIPT + "tc two echo 2\n").replace("\n", "\r\n")}
    )
    assert scripted.secret()["two"] == ("2\n", "2\n")


def test_a_script_without_its_tools(scripted):
    with pytest.raises(InputError, match=r"needs \.\./\.\./tools/gen\.sh.*submodule"):
        scripted.write({"../tools": None}).load()


@pytest.fixture
def committed(scripted):
    """A quick script beside its tests, which `judge generate` did not write."""
    script = "#!/bin/bash\n. ../../tools/gen.sh\nrm secret/*\necho 1 | tee secret/1.in >secret/1.ans\n"
    return scripted.test("secret/1", 1).write({"data/generator.sh": script})


@pytest.mark.parametrize(
    ("line", "finding"),
    [
        ("", None),
        ("mistyped", ("error", "generator-failed", "data/generator.sh")),
        ("echo 2 >secret/1.in", ("error", "stale-test", "data/secret/1.in")),
        ("echo 2 | tee secret/2.in >secret/2.ans", ("warning", "missing-test", "data/secret/2.in")),
        ("python1.5 gen.py", ("warning", "missing-toolchain", "data/generator.sh")),
        (". ../../submodule/gen.sh", ("warning", "missing-toolchain", "data/generator.sh")),
    ],
)
def test_a_script_is_checked_against_its_committed_tests(committed, line, finding):
    with (committed.folder / "data/generator.sh").open("a") as script:
        print(line, file=script)
    report = committed.check()
    assert [(each.level, each.code, each.path) for each in report.findings] == [finding] * bool(finding)
    assert report.submissions[0].verdict is not None


def test_a_script_that_cannot_be_run_removes_nothing(committed):
    committed.write({"data/secret/1.in": None, "data/secret/1.ans": None})
    committed.write(
        {"data/generator.sh": (committed.folder / "data/generator.sh").read_text().replace("rm", "#")}
    )
    assert committed.generate().written
    before = committed.write({"../tools": None}).tree()
    assert not committed.generate().ok and committed.tree() == before
