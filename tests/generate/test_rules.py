"""generators.yaml, and what every front end shares: the cache, the findings and `judge generate`."""

import hashlib
import zipfile

import pytest

from judge.files import zipped
from judged.errors import InputError
from judged.packages import load
from tests.check.making import c_text
from tests.generate.making import PRINTS


def seed(text):
    return int(hashlib.sha512(text.encode()).hexdigest(), 16) % 2**31


def test_missing_tests_are_made_and_the_package_is_untouched(ruled):
    before = ruled.rules("[a: print.c 7, '': {in: '8'}]").tree()
    assert ruled.secret() == {"1-a": ("7\n", "7\n"), "2": ("8\n", "8\n")}
    assert ruled.check(strict=True).ok and ruled.tree() == before


def test_seeds_counts_and_names_are_those_of_bapctools(ruled):
    ruled.rules(
        "[s: {generate: 'print.c {seed}', count: 2}, n: {generate: 'print.c {count}', count: 9..=10}]",
        "random_salt: x",
    )
    numbers = [seed("xprint.c {seed}") % 100, seed("x:1print.c {seed}") % 100, 9, 10]
    names = ["1-s-1", "2-s-2", "3-n-09", "4-n-10"]
    assert ruled.secret() == {name: (f"{n}\n",) * 2 for name, n in zip(names, numbers, strict=True)}


def test_every_way_to_make_a_file(ruled):
    files = {
        "generators/both.py": "import lib\nfor x in 'in', 'ans': open('testcase.' + x, 'w').write(lib.N)",
        "generators/lib.py": "N = '11\\n'\n",
        "generators/shell.sh": "echo $1\r\n",
        "generators/odd.c": c_text('if (atol(argv[1]) % 4) return 1; puts("15");'),
        "generators/kept/one.in": "13\n",
    }
    secret = "{a: both, b: shell.sh 12, c: {copy: kept/one}, d: linked 14, "
    secret += "e: {generate: 'odd.c {seed}', retries: 4}}"
    ruled.write(files).rules(secret, "generators: {both: [both.py, lib.py]}")
    (ruled.folder / "generators/linked").symlink_to("print.c")
    assert list(ruled.secret().values()) == [(f"{n}\n",) * 2 for n in range(11, 16)]


def test_subtasks_share_tests_by_links(ruled):
    ruled.write({"problem.yaml": (ruled.folder / "problem.yaml").read_text() + "type: scoring\n"}).rules(
        "{g1: {test_group.yaml: {max_score: 40, args: [1]}, data: {a: print.c 1}},"
        " g2: {test_group.yaml: {max_score: 60}, include: [g1], data: {b: print.c 2}}}"
    )
    report = ruled.check(strict=True)
    assert report.ok and report.submissions[0].score == 100
    assert ruled.generate().ok and ruled.check(strict=True).ok
    assert str((ruled.folder / "data/secret/g2/a.in").readlink()) == "../g1/a.in"
    assert ruled.tree()["data/secret/g1/test_group.yaml"] == b'max_score: 40\nargs: ["1"]\n'


def test_a_change_redoes_only_its_tests(ruled, runs):
    ruled.rules("{a: print.c 7, b: print.c 8}").secret()
    runs.clear()
    assert ruled.secret() and runs == []
    ruled.rules("{a: print.c 7, b: print.c 9}").secret()
    assert [given for _, given in runs] == [b"", b"9\n", b"9\n"]  # generator, validator, solution


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ('fputs("no luck", stderr); return 3;', "generator-failed", "`bad.c 5` exited with code 3:\nno luck"),
        ("", "generator-failed", "`bad.c 5` wrote no input"),
        ("syntax error", "generator-failed", "does not build"),
        ('puts("500");', "invalid-input", "`bad.c 5`"),
    ],
)
def test_a_test_that_cannot_be_made_stops_every_door(ruled, body, code, words):
    before = ruled.write({"generators/bad.c": c_text(body)}).rules("{a: print.c 7, b: bad.c 5}").tree()
    report = ruled.check(ignore=("bad-package",))
    assert (report.findings[0].code, report.findings[0].path) == (code, "data/secret/b.in")
    assert words in report.findings[0].message and not report.ok and not report.submissions
    for door in (ruled.load, lambda: zipped(ruled.folder).__enter__()):
        with pytest.raises(InputError, match=r"secret/b\.in"):
            door()
    assert not ruled.generate().ok and ruled.tree() == before


def test_a_generator_that_is_not_repeatable(ruled):
    text = "import random\nprint(1)\nopen('testcase.hint', 'w').write(str(random.random()))\n"
    ruled.write({"generators/free.py": text}).rules("{a: free.py}")
    assert ruled.findings() == [("error", "unsteady-generator", "data/secret/a.in")]


def test_held_tests_are_compared_with_their_rules(ruled):
    ruled.rules("{a: print.c 7}").write({"data/secret/a.in": "7\r\n", "data/secret/a.ans": "7\n"})
    assert ruled.check().ok
    ruled.rules("{a: print.c 7, b: print.c 8}")
    assert ("warning", "missing-test", "data/secret/b.in") in ruled.findings() and "b" in ruled.secret()
    ruled.rules("{a: print.c 6, b: print.c 7}")
    assert ("error", "stale-test", "data/secret/a.in") in ruled.findings()
    with pytest.raises(InputError, match="differs"):
        ruled.load()
    ruled.rules("{a: print.c 7}").write({"generators/print.c": "broken"})
    assert ("error", "generator-failed", "data/secret/a.in") in ruled.findings()


def test_what_generate_wrote_must_be_whole(ruled):
    ruled.rules("{a: print.c 7}").generate()
    assert ruled.rules("{a: print.c 7, b: print.c 8}").findings() == [
        ("error", "missing-test", "data/secret/b.in")
    ]


@pytest.mark.parametrize(
    ("kind", "body", "transcript"),
    [
        ("interactive", 'printf("%d\\n", n); fflush(stdout); scanf("%d", &n);', b"<7\n>7\n"),
        (
            "multi-pass",
            'if (n == 7 && !chdir(argv[3])) fputs("8\\n", fopen("nextpass.in", "w"));',
            b"<7\n>7\n---\n<8\n>8\n",
        ),
    ],
)
def test_a_samples_dialogue_is_recorded(ruled, kind, body, transcript):
    talks = c_text(f'int n; fscanf(fopen(argv[1], "r"), "%d", &n); {body} return 42;')
    settings = (ruled.folder / "problem.yaml").read_text() + f"type: {kind}\n"
    ruled.write(
        {"problem.yaml": settings, "output_validator/v.c": talks, "data": None, "input_visualizer/a.py": ""}
    )
    ruled.rules("{a: print.c 9}", "  sample: {data: {a: print.c 7, b: {in: '6', interaction: '<mine'}}}")
    assert [(each.code, each.path) for each in ruled.generate().findings] == [
        ("ignored-file", "input_visualizer")
    ]
    recorded = {path: text for path, text in ruled.tree().items() if path.endswith(".interaction")}
    assert recorded == {"data/sample/a.interaction": transcript, "data/sample/b.interaction": b"<mine\n"}


def test_a_test_that_is_held_under_another_number_is_not_doubled(ruled):
    ruled.test("secret/2", 7).test("secret/3", 8).rules("['': print.c 7, '': print.c 8]")
    assert list(ruled.secret()) == ["2", "3"] and ruled.findings() == []


def test_generate_changes_only_what_it_wrote(ruled):
    ruled.test("secret/mine", 1).rules("{a: print.c 7, b: print.c 8, c: print.c 9, mine: print.c 1}")
    assert len(ruled.generate().written) == 6 and ruled.generate().written == []
    ruled.write({"data/secret/c.in": "10\n", "data/secret/c.ans": "10\n"}).rules(
        "{a: print.c 6, c: print.c 5}"
    )
    assert ("error", "stale-test", "data/secret/a.ans") in ruled.findings()
    report, tree = ruled.generate(), ruled.tree()
    assert (report.ok, report.removed) == (False, ["data/secret/b.ans", "data/secret/b.in"])
    assert [tree[f"data/secret/{name}.in"] for name in ("a", "c", "mine")] == [b"6\n", b"10\n", b"1\n"]


def test_an_edited_answer_is_never_paired_with_a_new_input(ruled):
    ruled.rules("{a: print.c 7}").generate()
    ruled.write({"data/secret/a.ans": "+7\n"}).rules("{a: print.c 8}")
    assert not ruled.generate().ok and ruled.tree()["data/secret/a.in"] == b"7\n"
    with pytest.raises(InputError, match="its input has changed"):
        ruled.load()
    (ruled.folder / "data/secret/a.ans").unlink()
    assert ruled.generate().ok and ruled.tree()["data/secret/a.ans"] == b"8\n"


def test_what_generate_wrote_is_never_judged_once_it_is_old(ruled, tmp_path):
    ruled.rules("{a: print.c 7, b: print.c 8}").generate()
    ruled.rules("{a: print.c 7}").write({"generators/print.c": PRINTS.replace("% 100", "+ 1")})
    assert ruled.secret() == {"a": ("8\n", "8\n")}
    with zipped(ruled.folder) as archive, zipfile.ZipFile(archive) as packed:
        packed.extractall(tmp_path / "shipped")
    tests = load(tmp_path / "shipped/echo", tmp_path).problem.root.tests()
    assert [(test.name, open(test.input.path).read()) for test in tests][1:] == [("secret/a", "8\n")]  # noqa: SIM115


def test_a_record_cannot_reach_outside_the_package(ruled):
    (outside := ruled.folder.parent / "kept").write_text("x")
    ruled.rules("{a: print.c 7}").write({".generated": f"../kept\t{hashlib.sha256(b'x').hexdigest()}\n"})
    assert ruled.generate().removed == [] and outside.exists()


@pytest.mark.parametrize(
    ("secret", "words"),
    [
        ("{a: {generate: print.c 1, colour: red}}", "'colour' is not supported"),
        ("{a: 'print.c {seed} {seed:2}'}", "only one"),
        ("{a: {generate: print.c 1, count: 101}}", "count must be"),
        ("{a: {include: [b]}}", "the include 'b'"),
        ("{../a: print.c 1}", "cannot be a name"),
        ("{a: {copy: ../../x}}", "to copy"),
        ("{a: ../../x.c}", "no such file"),
        ("{a: null}", "neither a file nor a command"),
        ("[[a]]", "data must be"),
    ],
)
def test_a_bad_rule_is_refused_by_name(ruled, secret, words):
    with pytest.raises(InputError, match=words):
        ruled.rules(secret).load()


def test_unused_keys_and_unmatched_patterns_are_named(ruled):
    ruled.rules("{a: {generate: print.c 7, match: ['^7$', '^8$']}}", "visualizer: /draw.py")
    assert [code for _, code, _ in ruled.findings()] == ["ignored-key", "unmatched-pattern"]


@pytest.mark.parametrize(
    ("flag", "report", "message"),
    [
        ("--constraints_file", '"at n %d %d 0 0 0 99\\n", n == 0, n == 99', "upper bound of n, which is 99"),
        (
            "--testOverviewLogFileName",
            '"\\"n\\":%s\\n", n == 99 ? " max-value-hit" : " min-value-hit"',
            "upper bound of n",
        ),
    ],
)
def test_a_bound_that_no_test_reaches(ruled, flag, report, message):
    writes = f'if (argc > 2 && !strcmp(argv[1], "{flag}")) fprintf(fopen(argv[2], "w"), {report});'
    body = (
        f'int n; if (scanf("%d", &n) < 1 || getchar() != 10 || getchar() >= 0) return 43; {writes} return 42;'
    )
    ruled.write({"input_validators/validate.c": c_text(body)})
    [finding] = ruled.rules("{a: print.c 98}").check().findings
    assert (finding.code, finding.message) == ("unreached-bound", f"no test reaches the {message}")
    assert ruled.rules("{a: print.c 99}").findings() == []
