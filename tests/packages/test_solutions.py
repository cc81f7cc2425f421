import pytest

from judged.languages import MissingToolchain, detect
from tests.packages.making import MODERN, Link, findings, icpc


@pytest.fixture
def solutions(loaded):
    def solutions(yaml, files, **options):
        package = loaded(icpc(yaml, {f"submissions/{name}": data for name, data in files.items()}, **options))
        return {solution.name: solution for solution in package.solutions}, findings(package)

    return solutions


def test_legacy_folders_ask_for_a_final_verdict_and_clutter_is_reported(solutions):
    names = ("accepted/a.c", "time_limit_exceeded/t.c", "runtime_error/r.c", "partially_accepted/p.c")
    clutter = {"accepted/a.exe": "x", "loose.py": "x", "slow/s.c": "x", "accepted/gone.c": Link("none.c")}
    found, reported = solutions("type: scoring", dict.fromkeys(names, "x") | clutter)
    assert [(e.final, e.bounds, e.best_score) for name in names for e in found[name].expectations] == [
        (("AC",), "lower", True),
        (("TLE",), "upper", None),
        (("RE", "MLE", "OLE"), None, None),
        (("AC",), None, False),
    ]
    assert [name for name, solution in found.items() if solution.accepted] == ["accepted/a.c"]
    assert found["slow/s.c"].expectations == ()
    assert {(code, path.removeprefix("submissions/")) for code, path in reported} == {
        ("ignored-file", "accepted/a.exe"),
        ("ignored-file", "loose.py"),
        ("unknown-folder", "slow"),
        ("unknown-folder", "runtime_error"),
        ("broken-link", "accepted/gone.c"),
    }


@pytest.mark.parametrize(
    ("folder", "bounds"),
    [
        ("accepted", "lower"),
        ("wrong_answer", "lower"),
        ("run_time_error", "lower"),
        ("time_limit_exceeded", "upper"),
        ("rejected", None),
        ("brute_force", None),
    ],
)
def test_which_folders_bound_the_time_limit_in_2025_09(solutions, folder, bounds):
    (expectation,) = solutions(MODERN, {f"{folder}/a.c": "x"})[0][f"{folder}/a.c"].expectations
    assert (expectation.bounds, expectation.final) == (bounds, ())


def test_a_bare_folder_name_overrides_and_a_glob_adds(solutions):
    rules = "time_limit_exceeded: {permitted: [AC, WA, TLE]}\naccepted/*: {message: hi}\nnone/*: {}"
    files = {"submissions.yaml": rules, "accepted/a.c": "x", "time_limit_exceeded/t.c": "x"}
    found, reported = solutions(MODERN, files)
    (slow,) = found["time_limit_exceeded/t.c"].expectations
    assert ("WA" in slow.permitted, slow.required) == (True, ("TLE",))
    assert [(e.permitted, e.message) for e in found["accepted/a.c"].expectations] == [
        (("AC",), ""),
        ((), "hi"),
    ]
    assert reported == {("unmatched-pattern", "submissions/submissions.yaml")}


def test_rules_narrow_to_tests_and_groups(solutions):
    rules = """
"*/{a,b}.*":
  secret/*/{ 1 }: {required: [TLE]}
  secret/y: {score: [1, 2.5], permitted: [AC], use_for_time_limit: false}
"""
    files = {"submissions.yaml": rules, "mixed/a.c": "x", "mixed/nested/b.c": "x"}
    found, _ = solutions(MODERN, files, tests=("secret/x/1", "secret/x/11", "secret/y/1"))
    assert [(e.tests, e.bounds, e.group, e.score) for e in found["mixed/a.c"].expectations] == [
        (("secret/x/1", "secret/y/1"), "upper", "", None),
        (("secret/y/1",), None, "", None),
        (None, None, "secret/y", ("1", "5/2")),
    ]
    assert found["mixed/nested"].expectations == ()


def test_languages_and_entry_points(solutions):
    rules = (
        "accepted/many: {language: python3, entrypoint: go.py, model_solution: yes}\n'*/*.c': {language: cpp}"
    )
    files = {"accepted/many/go.py": "x", "accepted/many/lib/a.py": "x", "accepted/a.c": "x"}
    files |= {"accepted/old.py": "#!/usr/bin/env python2\n", "accepted/new.py": "#!/usr/bin/env python\n"}
    found, _ = solutions(MODERN, files | {"submissions.yaml": rules, "accepted/older.py2": "x"})
    assert [solution.source.language for solution in found.values()] == ["cpp", *[None] * 4]
    for name in ("accepted/old.py", "accepted/older.py2"):
        with pytest.raises(MissingToolchain, match="python2"):
            detect(found[name].source, jury=True)
    many = found["accepted/many"]
    assert (many.source.entry, list(many.source.files)) == ("go.py", ["go.py", "lib/a.py"])


@pytest.mark.parametrize("name", ["python3", "Python", "py3"])
def test_python_by_any_of_its_names_is_left_open_for_pypy(solutions, name):
    found, _ = solutions(MODERN, {"accepted/a.py": "x", "submissions.yaml": f"'*/*': {{language: {name}}}"})
    assert found["accepted/a.py"].source.language is None


def test_a_results_tag_counts_outside_the_standard_folders(solutions):
    tagged = "/* @EXPECTED_RESULTS@: CORRECT, timelimit */"
    found, _ = solutions("", {"accepted/a.c": tagged, "mixed/b.c": tagged})
    assert [e.final for solution in found.values() for e in solution.expectations] == [("AC",), ("AC", "TLE")]


def test_a_score_tag_is_a_score_as_exact_as_it_is_written_or_else_a_verdict(solutions):
    tags = {"a": "60", "b": "88.37", "c": "CORRECT"}
    found, _ = solutions("", {f"mixed/{name}.c": f"// @EXPECTED_SCORE@: {tag}" for name, tag in tags.items()})
    assert [(e.score, e.final) for solution in found.values() for e in solution.expectations] == [
        (("60", "60"), ()),
        (("17673/200", "707/8"), ()),
        (None, ("AC",)),
    ]
