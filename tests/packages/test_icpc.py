import msgspec
import pytest

from judged.packages import map_files
from judged.packages.model import File, Problem, TimeRule
from tests.packages.making import MODERN, VALIDATOR, Link, by_name, content, findings, icpc, pairs

CHECKER = {"output_validator/check.py": VALIDATOR}
OLD_CHECKER = {"output_validators/check/check.py": VALIDATOR}


@pytest.mark.parametrize(
    ("yaml", "version", "rule"),
    [
        ("", "legacy", TimeRule()),
        (MODERN, "2025-09", TimeRule(lower_multiplier=2, upper_multiplier=1.5, strict=True)),
    ],
)
def test_a_sound_package_has_its_versions_defaults_and_no_findings(loaded, yaml, version, rule):
    package = loaded(icpc(yaml))
    problem = package.problem
    assert (problem.slug, problem.format, problem.limits.time_ms) == ("sum", version, None)
    assert (package.time_rule, package.findings, problem.limits.memory_mib) == (rule, (), 2048)
    assert [(t.name, t.sample, t.checker_args) for t in problem.root.tests()] == [
        ("sample/1", True, ()),
        ("secret/1", False, ()),
    ]


def test_tests_and_folders_are_in_lexicographic_order_and_clutter_is_not_a_test(loaded):
    clutter = {"data/gen.py": "", "data/secret/.1.in": "", "data/secret/empty/.gitkeep": ""}
    names = ["secret/1", "secret/1-a", "secret/10", "secret/15/x", "secret/2"]
    package = loaded(icpc("", clutter, names))
    assert (list(by_name(package)), package.findings) == (names, ())


@pytest.mark.parametrize(
    ("yaml", "files"),
    [
        ("limits: {time_limit: 1.1}", {}),
        ("limits: {time_limit: 11e-1}", {}),
        ("\ufefflimits:\r\n  time_limit: '1.1'\r\n  memory:\r\n", {}),
        ("", {".timelimit": "\ufeff1.1\r\n"}),
        ("", {"domjudge-problem.ini": "; a comment\nname = Sum\ntimelimit='1.1' ; seconds\n"}),
    ],
)
def test_a_time_limit_is_read_exactly_from_any_place(loaded, yaml, files):
    assert loaded(icpc(yaml, files)).problem.limits.time_ms == 1100


def test_limits_that_disagree_are_reported(loaded):
    package = loaded(icpc(MODERN + "limits: {time_limit: 1}", {".timelimit": "3"}))
    assert package.problem.limits.time_ms == 1000
    assert findings(package) == {("conflicting-limits", ".timelimit")}


def test_a_draft_label_on_a_legacy_layout_loads_with_findings(loaded):
    yaml = MODERN.replace("2025-09", "2023-07-draft") + "limits: {time_multiplier: 3}\ncolour: red"
    files = {"statement/problem.en.md": None, "problem_statement/problem.fr.tex": "x", **OLD_CHECKER}
    package = loaded(icpc(yaml, files | {"data/secret/testdata.yaml": "output_validator_flags: a b"}))
    assert package.time_rule.lower_multiplier == 3
    assert list(package.problem.checkers[0].files) == ["check.py"]
    assert by_name(package)["secret/1"].checker_args == ("a", "b")
    places = ("problem.yaml", "problem_statement", "output_validators", "data/secret/testdata.yaml")
    assert findings(package) == {("unknown-key", "problem.yaml"), *(("other-version", p) for p in places)}


def test_a_legacy_validator_that_is_not_switched_on_is_not_used(loaded):
    package = loaded(icpc("", OLD_CHECKER))
    assert package.problem.checkers == ()
    assert findings(package) == {("unused-validator", "output_validators/check")}


def test_every_legacy_validator_is_used_with_the_headers_beside_it(loaded):
    files = {"output_validators/a.cc": "a", "output_validators/v.h": "h", **OLD_CHECKER}
    checkers = loaded(icpc("validation: custom", files)).problem.checkers
    assert [sorted(checker.files) for checker in checkers] == [["a.cc", "v.h"], ["check.py"]]


@pytest.mark.parametrize(
    ("yaml", "interactive", "passes"),
    [
        ("validation: custom interactive", True, 1),
        ("validation: custom multi-pass\nlimits: {validation_passes: 26}", False, 26),
        (MODERN + "type: [interactive, multi-pass]", True, 2),
        (MODERN + "type: pass-fail interactive", True, 1),
    ],
)
def test_kinds_of_problem(loaded, yaml, interactive, passes):
    problem = loaded(icpc(yaml, CHECKER)).problem
    assert (bool(problem.interactor), bool(problem.checkers)) == (interactive, not interactive)
    assert problem.limits.passes == passes


def test_output_only_languages_includes_and_feedback(loaded):
    yaml = MODERN + "type: submit-answer\nlanguages: [python3, cpp]\nfeedback: full"
    problem = loaded(icpc(yaml, {"include/python3/a/main.py": "m", "include/default/d.txt": "d"})).problem
    assert (problem.output_only, problem.feedback) == (True, "full")
    assert problem.languages == ("python3", "cpp")
    driver = {"a/main.py": b"m"}
    assert problem.includes == {"default": {"d.txt": b"d"}, "python3": driver}


@pytest.mark.parametrize(
    ("yaml", "files", "cause"),
    [
        ("validation: custom", {}, "custom validation needs a program"),
        (MODERN + "type: two-player", {}, "'two-player' is not supported"),
        (MODERN + "type: [submit-answer, interactive]", CHECKER, "both submit-answer and interactive"),
        (MODERN, {"static_validator/v.py": VALIDATOR}, "static validators"),
        (MODERN, {"data/secret/test_group.yaml": "static_validation_score: 5"}, "static validation"),
        (MODERN, CHECKER | OLD_CHECKER, "both output_validator/ and"),
        ("", {"domjudge-problem.ini": "special_compare = float"}, "special_compare"),
        ("", {"data/testdata.yaml": "grading: custom"}, "graders/"),
        ("limits: {memory: 256 MB}", {}, "limits.memory must be a number of MiB"),
        ("limits: {time_limit: 1e999999999}", {}, "limits.time_limit must be"),
        ("limits: {time_limit: -1}", {}, "above 0"),
        ("limits: 3", {}, "limits must be a mapping"),
        ("name: [a\nb: c", {}, "problem.yaml: broken YAML on line 2"),
        ("limits:\n\tmemory: 1", {}, "line 2, '\\tmemory: 1'"),
        ("just text", {}, "one mapping"),
        ("", {"problem.yaml": b"name: caf\xe9\n"}, "UTF-8"),
        ("", {"data/secret/2.in": "2"}, "data/secret/2.in: has no answer"),
    ],
)
def test_refusals_name_the_cause(refusal, yaml, files, cause):
    assert cause in refusal(icpc(yaml, files))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"data/secret/.gitkeep": ""}, "has no tests"),
        ({}, "has no tests"),
        ({"generators/generators.yaml": "data: {}"}, "generate them"),
        ({"generators/generators.yaml": "data: {secret: {data: [a]}}", **pairs("sample/1")}, "generate them"),
    ],
)
def test_a_package_without_its_tests_is_refused(refusal, files, cause):
    assert cause in refusal(icpc(MODERN, files, tests=()))


def test_missing_answers_can_be_reported_or_kept(loaded):
    files = icpc("", {"data/secret/2.in": "2", "data/secret/3.ans": "3", "data/secret/a b.in": ""})
    checked, kept = loaded(files, checking=True), loaded(files, unanswered=True)
    assert findings(checked) == {("unpaired-file", f"data/secret/{n}") for n in ("2.in", "3.ans", "a b.in")}
    assert "secret/2" not in by_name(checked)
    assert (kept.unanswered, by_name(kept)["secret/2"].answer) == (("secret/2",), None)
    assert kept.origins["secret/2"].answer == "data/secret/2.ans"


def test_arguments_are_inherited_key_by_key_and_files_are_not_tests(loaded):
    files = {
        "data/secret/test_group.yaml": "args: [no, 010]\noutput_validator_args: [float_tolerance, 1e-6]",
        "data/secret/2.yaml": "args: []\ninput_validator_args: {bounds: [small]}",
        "data/secret/2.files/sub/x.in": "x",
        "input_validators/bounds.py": VALIDATOR,
        "input_validators/syntax.ctd": "EOF",
    }
    package = loaded(icpc(MODERN, files, ["secret/1", "secret/2"]))
    one, two = by_name(package).values()
    assert (one.args, two.args, two.checker_args) == (("no", "010"), (), ("float_tolerance", "1e-6"))
    assert content(two.files["sub/x.in"]) == b"x"
    bounds, syntax = package.input_validators
    assert bounds.args == {"secret/1": ("no", "010"), "secret/2": ("small",)}
    assert (bounds.kind, syntax.kind, syntax.args) == ("program", "ctd", {})


def test_legacy_flags_of_the_problem_come_before_the_groups(loaded):
    package = loaded(icpc("validator_flags: a", {"data/secret/testdata.yaml": "output_validator_flags: b"}))
    assert [test.checker_args for test in by_name(package).values()] == [("a",), ("a", "b")]


def test_constants_reach_programs_settings_and_the_statement_but_not_tests(loaded):
    text = "{{n}} {{n.value}} {{n.tex}} {{eps}} {{other}}"
    places = ("output_validator/v.py", "include/c/i.h", "submissions/accepted/a.py", "input_validators/v.ctd")
    files = dict.fromkeys((*places, "statement/problem.en.md", "data/secret/1.in"), text)
    files["data/secret/test_group.yaml"] = "args: [{{eps}}]"
    package = loaded(icpc(MODERN + "constants: {n: {value: 1000, tex: '10^3'}, eps: 1e-6}", files))
    problem, test = package.problem, by_name(package)["secret/1"]
    filled = {
        problem.checkers[0].files["v.py"],
        problem.includes["c"]["i.h"],
        package.solutions[0].source.files["a.py"],
        package.input_validators[0].source.files["v.ctd"],
        content(problem.statement.files["problem.en.md"]),
    }
    assert filled == {b"1000 1000 10^3 1e-6 {{other}}"}
    assert (test.args, content(test.input)) == (("1e-6",), text.encode())


def test_self_tests_are_apart_from_the_tree_and_keep_their_line_ends(loaded):
    files = {"data/bad/1.in": "1\r\n", "data/invalid_output/1.out": "no", "data/sample/1.out": "yes"}
    package = loaded(icpc(MODERN, files | pairs("invalid_output/1", "valid_output/1")))
    bad, wrong = package.self_tests
    assert (bad.kind, content(bad.test.input)) == ("invalid_input", b"1\r\n")
    assert (wrong.kind, content(wrong.output)) == ("invalid_output", b"no")
    assert list(by_name(package)) == ["sample/1", "secret/1"]
    assert content(package.sample_outputs["sample/1"]) == b"yes"
    assert findings(package) == {("unpaired-file", "data/valid_output/1.in")}


def test_the_statement_takes_its_own_images_and_nothing_else_from_its_folder(loaded):
    text = "\\problemname{A Sum}\n\\includegraphics[width=1cm]{fig}\n\\illustration{0.3}{img/b.jpg}{B}"
    others = dict.fromkeys(("problem.de.tex", "solution.tex", "proof.png", "fig.png", "img/b.jpg"), "x")
    files = {f"problem_statement/{name}": data for name, data in (others | {"problem.tex": text}).items()}
    problem = loaded(icpc("", files | {"attachments/tool.py": "t"})).problem
    assert (problem.title, problem.statement.format) == ("A Sum", "tex")
    assert set(problem.statement.files) == {"problem.tex", "fig.png", "img/b.jpg"}
    assert list(problem.attachments) == ["tool.py"]


def test_an_images_name_may_hold_spaces(loaded):
    text = '\\includegraphics{a (1), b.png} <img src="c d.png"> ![](<e f.png>) ![](g%20h.png)'
    images = {"a (1), b.png", "c d.png", "e f.png", "g h.png"}
    files = {f"problem_statement/{name}": text for name in (*images, "problem.tex", "proof 2.png")}
    assert set(loaded(icpc("", files)).problem.statement.files) == images | {"problem.tex"}


def test_an_interactive_sample_shows_its_transcript_and_not_its_secret(loaded):
    files = {"data/sample/1.interaction": "<1\n", "data/sample/1.in.download": "d", **OLD_CHECKER}
    problem = loaded(icpc("validation: custom interactive", files | pairs("sample/2"))).problem
    (sample,) = problem.samples
    assert (sample.input, sample.answer, content(sample.interaction)) == (None, None, b"<1\n")
    assert content(problem.attachments["sample/1.in"]) == b"d"


def test_display_files_replace_a_samples_own(loaded):
    files = {"data/sample/1.in.statement": "i", "data/sample/1.ans.statement": "a"}
    package = loaded(icpc(MODERN, files))
    (sample,) = package.problem.samples
    assert (content(sample.input), content(sample.answer), package.sample_outputs) == (b"i", b"a", {})


def test_mapping_reaches_every_file_once_and_survives_json(loaded):
    files = {"attachments/a": "a", "data/secret/1.files/f": "f", "data/secret/2.in": Link("1.in")}
    problem = loaded(icpc(MODERN, files | {"data/secret/2.ans": Link("1.ans")})).problem
    seen = []
    mapped = map_files(problem, lambda file: seen.append(file) or File(path="/store", size=file.size))
    text = msgspec.json.encode(mapped)
    assert len(seen) == len(set(seen)) == 7
    assert not any(file.path.encode() in text for file in seen)
    assert msgspec.json.decode(text, type=Problem) == mapped


def test_a_key_given_twice_is_reported(loaded):
    package = loaded(icpc(f"{MODERN}limits: {{memory: 64}}\nlimits: {{time_limit: 3}}\n"))
    assert (package.problem.limits.time_ms, findings(package)) == (3000, {("repeated-key", "problem.yaml")})


def test_a_no_break_space_that_breaks_the_yaml_is_named(refusal):
    assert "no-break spaces" in refusal(icpc("name:\xa0Sum\nlicense: cc0\n"))


@pytest.mark.parametrize(("text", "seconds"), [("1970-01-02", 86400), ("1970-01-01T00:01:00Z", 60)])
def test_an_embargo_is_in_utc(loaded, text, seconds):
    assert loaded(icpc(f"{MODERN}embargo_until: {text}")).problem.embargo_until == seconds


def test_an_embargo_that_cannot_be_read_refuses_the_package(refusal):
    assert "embargo_until must be" in refusal(icpc(f"{MODERN}embargo_until: next year"))


def test_names_that_the_format_ignores_are_reported_and_not_built(loaded):
    strays = ["submissions/accepted/-off.py", "submissions/accepted/old try.py", "output_validator/v (2).cpp"]
    package = loaded(
        icpc(MODERN, dict.fromkeys([*strays, "submissions/accepted/a.py", "output_validator/v.cpp"], "x"))
    )
    assert [solution.name for solution in package.solutions] == ["accepted/a.py"]
    assert list(package.problem.checkers[0].files) == ["v.cpp"]
    assert findings(package) == {("ignored-file", path) for path in strays}
