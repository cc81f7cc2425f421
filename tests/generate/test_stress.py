import json
from pathlib import Path

import pytest
import typer

from judge.setter import stress as command
from tests.check.making import RIGHT, c_text, solution
from tests.cli.test_new import judge
from tests.generate.making import PRINTS
from tests.generate.test_polygon_and_script import polygon  # noqa: F401
from tests.generate.test_rules import seed

RULES = """solution: /submissions/accepted/right.c
data:
  secret:
    data:
      - first: {in: "1"}
      - random:
          generate: odd.c {seed}  # kept
# the end
"""


def stress(*args, seconds=60):
    done = judge("stress", *args, "--json", "--seconds", seconds)
    return done.returncode, json.loads(done.stdout)


@pytest.fixture
def first(monkeypatch, capsys):
    """`judge stress` in this process, which spends no set time on finding a smaller input."""
    monkeypatch.setattr("judged.generate.stress._SHRINKING_SECONDS", 0)

    def run(*paths, **options):
        with pytest.raises(typer.Exit) as ended:
            command.stress(*paths, **options, json=True)
        return ended.value.exit_code, json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def seeded(ruled):
    """Its generator prints 1, 3, 13 or the invalid 113, and the rule's own seed gives 1."""
    odd = c_text('long s = atol(argv[1]); printf("%d\\n", s == SEED ? 1 : (int[]){1, 3, 13, 113}[s % 4]);')
    return ruled.write(
        {
            "generators/odd.c": odd.replace("SEED", str(seed("odd.c {seed}"))),
            "generators/generators.yaml": RULES,
        }
    )


def test_a_wrong_solution_that_passes_every_test_is_caught_and_the_test_added(seeded):
    seeded.write({"submissions/wrong_answer/sly.c": solution("n += n % 10 == 3;")})
    assert not seeded.check().ok
    status, report = stress(seeded.folder, "--add")
    assert (status, report["source"], report["verdict"]) == (1, "wrong_answer/sly.c", "WA")
    assert Path(report["input_path"]).read_text() == "3\n"
    rules = (seeded.folder / "generators/generators.yaml").read_text()
    assert "# kept\n      - stress-" in rules and report["command"] in rules and seeded.check().ok


def test_nothing_is_found_in_right_solutions(seeded):
    status, report = stress(seeded.write({"submissions/accepted/also.c": solution(";")}).folder, seconds=2)
    assert (status, report["found"], report["input_path"]) == (0, False, None) and 1 <= report["tried"] <= 3


def test_a_competitor_with_only_samples(tmp_path):
    files = {
        "p/1.in": "1\n",
        "p/1.out": "1\n",
        "gen.c": PRINTS,
        "slow.c": RIGHT,
        "mine.c": solution("if (n > 4) abort();"),
    }
    (tmp_path / "p").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    args = tmp_path / "p", tmp_path / "mine.c", "--generator", f"{tmp_path}/gen.c {{seed}}"
    assert "--reference" in stress(*args)[1]["message"] and "--generator" in stress(*args[:2])[1]["message"]
    status, report = stress(*args, "--reference", tmp_path / "slow.c", "--add")
    assert (status, report["verdict"]) == (1, "RE")
    assert int((tmp_path / "p/2.in").read_text()) == int((tmp_path / "p/2.out").read_text()) > 4


def test_a_generator_that_makes_nothing_valid_is_no_success(seeded):
    seeded.write({"generators/big.c": c_text('puts("500");')})
    status, report = stress(seeded.folder, "--generator", "big.c {seed}")
    assert status == 2 and "is not valid" in report["message"]


@pytest.mark.parametrize(
    "fault", ["((volatile int *)malloc(4))[n + 1] = 0;", "volatile int most = 2147483647; most += n + 1;"]
)
def test_sanitizers_name_the_line(ruled, fault):
    text = solution(f"\n{fault} n = 0;\n")
    ruled.test("secret/1", 0).write({"mine.c": text})
    line = next(number for number, words in enumerate(text.split("\n"), 1) if fault in words)
    assert judge("run", ruled.folder, ruled.folder / "mine.c").returncode == 0
    done = judge("run", ruled.folder, ruled.folder / "mine.c", "--sanitize")
    assert done.returncode == 1 and f"mine.c:{line}" in done.stdout


def test_replacing_answers(ruled):
    ruled.test("secret/1", 1).test("secret/2", 2).write(
        {"data/secret/1.in": "5\n", "data/secret/3.in": "3\n"}
    )
    args = "run", ruled.folder, ruled.folder / "submissions/accepted/right.c"
    assert "--replace-answers" in judge(*args, "--write-answers").stdout
    assert "Wrote 2 answer files" in judge(*args, "--replace-answers").stdout
    assert [ruled.tree()[f"data/secret/{n}.ans"] for n in (1, 2, 3)] == [b"5\n", b"2\n", b"3\n"]


def test_tools_examples_and_excluded_folders_are_skipped(ruled):
    broken = {
        f"../{folder}/problem.yaml": "limits: 3\n"
        for folder in ("skel/problem", "testdata_tools/examples/a", "old/b")
    }
    top = ruled.test("secret/1", 1).write(broken).folder.parent
    assert [judge("check", top, *more).returncode for more in ((), ("--exclude", "old/"))] == [1, 0]


@pytest.mark.parametrize(
    ("fault", "verdict"), [("n += 1", "WA"), ("exit(1)", "RE"), ("bytearray(1 << 29)", "MLE")]
)
def test_python_that_is_screened_by_forking_gets_its_real_verdict(seeded, first, fault, verdict):
    seeded.write({"../mine.py": f"n = int(input())\nif n == 13: {fault}\nprint(n)\n"})
    status, report = first(seeded.folder, seeded.folder.parent / "mine.py")
    assert (status, report["verdict"], Path(report["input_path"]).read_text()) == (1, verdict, "13\n")


def test_an_input_from_a_samples_rule_is_added_as_a_secret_test(seeded, first):
    rules = RULES.replace("secret", "sample").replace("# the end", '  secret: {data: {one: {in: "1"}}}')
    seeded.write({"generators/generators.yaml": rules, "mine.c": solution("n += n % 10 == 3;")})
    status, report = first(seeded.folder, seeded.folder / "mine.c", add=True)
    assert status == 1 and Path(report["added"]).parent == seeded.folder / "data/secret"
    assert (seeded.folder / "generators/generators.yaml").read_text() == rules


def test_an_added_rule_keeps_its_settings_and_is_written_beside_the_others(seeded, first):
    rules = RULES.replace("# kept", "\n          yaml: {args: [x]}")
    needs = solution("if (argc < 2) abort();")
    seeded.write(
        {"generators/generators.yaml": rules.replace('"1"}', '"2", yaml: {args: [y]}}'), "data/sample": None}
    )
    seeded.write({"submissions/accepted/right.c": needs, "mine.c": solution("n += n > 2;")}).generate()
    assert first(seeded.folder, seeded.folder / "mine.c", add=True)[0] == 1
    [added] = (seeded.folder / "data/secret").glob("3-stress-*.yaml")
    assert added.read_text() == 'args: ["x"]\n' and seeded.check().ok


def test_the_reference_answers_in_place_of_the_generator_and_the_main_solution(seeded, first):
    both = c_text('puts(atol(argv[1]) == SEED ? "1" : "5"); fputs("1\\n", fopen("testcase.ans", "w"));')
    files = {"generators/odd.c": both.replace("SEED", str(seed("odd.c {seed}"))), "sure.c": RIGHT}
    seeded.write(files | {"submissions/accepted/right.c": solution("n = n == 5 ? 1 : n;")})
    status, report = first(seeded.folder, reference=seeded.folder / "sure.c", add=True)
    assert (status, report["source"]) == (1, "accepted/right.c")
    assert list(seeded.secret().values())[-1] == ("5\n", "5\n")


def test_adding_to_a_polygon_package_once(polygon, first):  # noqa: F811
    manifest = (polygon.folder / "problem.xml").read_text().replace('"print 2"', '"print 2" group="a"')
    prints = c_text('puts(argc > 2 ? "5" : "2");')
    polygon.write({"problem.xml": manifest, "files/print.c": prints, "mine.c": solution("n += n == 5;")})
    added = [first(polygon.folder, polygon.folder / "mine.c", add=True)[1]["added"] for _ in range(2)]
    assert added == [str(polygon.folder / "tests/05"), None] and polygon.secret()["tests/05"] == (
        "5\n",
        "5\n",
    )
    assert 'group="a" method="manual"/></tests>' in (polygon.folder / "problem.xml").read_text()


@pytest.mark.parametrize("committed", [False, True])
def test_adding_to_a_script(ruled, first, committed):
    script = (
        "#!/bin/sh\nrm -rf secret; mkdir -p secret/a\necho 1 | tee secret/a/1.in >secret/a/1.ans\nexit 0\n"
    )
    files = {"data/generator.sh": script, "data/gen.py": "import five\n", "data/five.py": "print(5)\n"}
    ruled.write(files | {"generators": None, "mine.c": solution("n += n > 2;")})
    if committed:
        ruled.test("secret/a/1", 1)
    assert first(ruled.folder, ruled.folder / "mine.c", generator="gen.py {seed}", add=True)[0] == 1
    assert list(ruled.secret().values()) == [("1\n", "1\n"), ("5\n", "5\n")] and ruled.findings() == []
