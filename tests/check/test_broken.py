"""One broken package each, named for what is broken, and the one finding that it must get."""

import pytest

from tests.check.making import (
    LIMITS,
    MODERN,
    RIGHT,
    SPINS,
    WRONG_ON_2,
    burning,
    c_text,
    checker,
    solution,
)

CHECKER, VALIDATOR = "output_validator/check.c", "input_validators/validate.c"
ACCEPTED, YAML = "submissions/accepted/right.c", "submissions/submissions.yaml"
WRONG, SLOW = "submissions/wrong_answer/a.c", "submissions/time_limit_exceeded/a.c"
STRICT = "read == 1 && n == want"


def flags(text):
    return {"data/secret/test_group.yaml": f"output_validator_args: [{text}]\n"}


def self_test(kind, output):
    return {f"data/{kind}/a.in": "7\n", f"data/{kind}/a.ans": "7\n", f"data/{kind}/a.out": output}


# fmt: off
BROKEN = {
    "unknown_key": ({"problem.yaml": MODERN + LIMITS + "colour: red\n"}, "error unknown-key problem.yaml"),
    "unreadable_yaml": ({"problem.yaml": "name: [\n"}, "error bad-package problem.yaml"),
    "no_statement": ({"statement": None}, "error missing-statement "),
    "input_without_answer": ({"data/secret/5.in": "5\n"}, "error unpaired-file data/secret/5.in"),
    "answer_without_input": ({"data/secret/5.ans": "5\n"}, "error unpaired-file data/secret/5.ans"),
    "answer_saved_on_windows": (
        {"data/secret/1.ans": "\ufeff1\r\n"}, "warning windows-text data/secret/1.ans"),
    "same_input_twice": (
        {"data/secret/5.in": "1\n", "data/secret/5.ans": "1\n"}, "warning duplicate-test data/secret/5.in"),
    "memory_too_small_for_java": (
        {"problem.yaml": MODERN + "limits: {memory: 16}\n"}, "warning memory-limit "),
    "answer_over_the_output_limit": (
        {"problem.yaml": MODERN + "limits: {output: 1}\n", "data/secret/1.ans": "1" + " " * 2**20},
        "error answer-too-large data/secret/1.ans"),
    "tolerance_given_twice": (
        flags("float_tolerance, '0.1', float_tolerance, '0.2'"), "error bad-checker-flags data/secret/1.in"),
    "tolerances_that_overlap": (
        flags("float_tolerance, '0.1', float_absolute_tolerance, '0.2'"),
        "error bad-checker-flags data/secret/1.in"),
    "no_input_validator": ({"input_validators": None}, "warning no-input-validator "),
    "input_out_of_range": (
        {"data/secret/4.in": "400\n", "data/secret/4.ans": "400\n"}, "error invalid-input data/secret/4.in"),
    "input_against_a_ctd_script": (
        {"input_validators/small.ctd": "INT(0, 3) NEWLINE\n"}, "error invalid-input data/secret/4.in"),
    "ctd_script_with_bad_syntax": (
        {"input_validators/bad.ctd": "INT(0,\n"}, "error compile-error input_validators/bad.ctd"),
    "viva_script": (
        {"input_validators/a.viva": "<n>;\n"}, "warning skipped-validator input_validators/a.viva"),
    "validator_that_does_not_compile": ({VALIDATOR: "int main( {\n"}, f"error compile-error {VALIDATOR}"),
    "validator_that_takes_anything": (
        {VALIDATOR: c_text("return 42;")}, f"warning lax-input-validator {VALIDATOR}"),
    "invalid_input_that_is_valid": (
        {"data/invalid_input/a.in": "7\n", "data/invalid_input/b.in": "700\n"},
        "error invalid-input-accepted data/invalid_input/a.in"),
    "invalid_output_that_is_right": (
        self_test("invalid_output", "7\n"), "error invalid-output-accepted data/invalid_output/a.out"),
    "valid_output_that_is_wrong": (
        self_test("valid_output", "8\n"), "error valid-output-rejected data/valid_output/a.out"),
    "sample_output_that_is_wrong": (
        {CHECKER: checker(STRICT), "data/sample/0.out": "5\n"}, "error sample-rejected data/sample/0.out"),
    "checker_that_takes_junk": (
        {CHECKER: checker("read != -1")}, "error junk-accepted output_validator"),
    "checker_that_takes_an_empty_output": (
        {CHECKER: checker(f"read == -1 || ({STRICT})")}, "warning junk-accepted output_validator"),
    "checker_that_crashes_on_a_negative_number": (
        {CHECKER: checker(STRICT, "if (n < 0) abort();")}, "error checker-failed output_validator"),
    "checker_that_crashes_on_binary_output": (
        {CHECKER: checker(STRICT, "if (getchar() > 127) abort();")},
        "warning checker-failed output_validator"),
    "checker_that_crashes_on_one_test": (
        {CHECKER: checker(STRICT, "if (n == 3) return 1;")}, f"error checker-failed {ACCEPTED}"),
    "no_solution": ({"submissions": None}, "error no-accepted-solution "),
    "accepted_solution_that_is_wrong": ({ACCEPTED: WRONG_ON_2}, f"error unexpected-result {ACCEPTED}"),
    "accepted_solution_that_is_too_slow": ({ACCEPTED: SPINS}, f"error unexpected-result {ACCEPTED}"),
    "solution_that_does_not_compile": ({WRONG: "int main( {\n"}, f"error compile-error {WRONG}"),
    "solution_in_a_missing_language": (
        {"submissions/accepted/a.cob": "STOP.\n"}, "warning missing-toolchain submissions/accepted/a.cob"),
    "solution_over_the_source_limit": (
        {ACCEPTED: RIGHT + "\n" * 2**17}, f"error source-too-large {ACCEPTED}"),
    "wrong_solution_that_is_right": ({WRONG: RIGHT}, f"error unexpected-result {WRONG}"),
    "wrong_solution_that_crashes_later": (
        {WRONG: solution("if (n == 4) abort(); n++;")}, f"error unexpected-result {WRONG}"),
    "slow_solution_that_is_fast": ({SLOW: RIGHT}, f"error unexpected-result {SLOW}"),
    "slow_solution_that_is_wrong_later": (
        {SLOW: solution("while (n == 1) clock(); n += n == 4;")}, f"error unexpected-result {SLOW}"),
    "slow_solution_that_prints_for_ever": (
        {SLOW: solution('while (n == 1) printf("%999d", n);')}, f"warning output-before-time {SLOW}"),
    "rule_broken_on_named_tests": (
        {WRONG: WRONG_ON_2, YAML: "wrong_answer/a.c:\n  secret/2: {permitted: [AC]}\n"},
        f"error unexpected-result {WRONG}"),
    "message_that_never_comes": (
        {WRONG: WRONG_ON_2, YAML: "wrong_answer/a.c: {message: overflow}\n"},
        f"error unexpected-result {WRONG}"),
    "limit_too_tight": ({ACCEPTED: burning(125, "n == 1")}, f"error tight-time-limit {ACCEPTED}"),
    "limit_too_loose": ({SLOW: burning(235, "n == 1")}, f"error loose-time-limit {SLOW}"),
}
# fmt: on


def test_the_package_is_sound_to_begin_with(draft):
    report = draft.write({CHECKER: checker(STRICT), WRONG: WRONG_ON_2}).check(strict=True)
    assert (report.ok, report.findings) == (True, ())


@pytest.mark.parametrize("name", BROKEN)
def test_broken(draft, name):
    files, expected = BROKEN[name]
    report = draft.write(files).check()
    assert [f"{finding.level} {finding.code} {finding.path}" for finding in report.findings] == [expected]
    assert report.ok == expected.startswith("warning")


def test_checker_that_does_not_compile(draft):
    report = draft.write({CHECKER: "int main( {\n"}).check()
    assert [finding.code for finding in report.findings] == ["compile-error", "no-accepted-solution"]


def test_only_accepted_solution_in_a_missing_language(draft):
    report = draft.write({ACCEPTED: None, "submissions/accepted/a.cob": "STOP RUN.\n"}).check()
    assert [finding.code for finding in report.findings] == ["missing-toolchain", "no-accepted-solution"]
    assert (report.ok, report.submissions[0].verdict) == (False, None)


def test_validator_that_exits_with_0(draft):
    [finding] = draft.write({VALIDATOR: c_text("return 0; /* testlib */")}).check().findings
    assert (finding.code, finding.path) == ("validator-exit-code", VALIDATOR)
    assert "stock testlib" in finding.message


def test_unknown_checker_flag(draft):
    assert draft.write(flags("ignore_case")).findings(parts=("data",)) == [
        ("error", "bad-checker-flags", "data/secret/1.in")
    ]


def test_repeated_tolerances_are_fine_in_the_legacy_format(draft):
    assert draft.legacy("validator_flags: float_tolerance 0.1 float_tolerance 0.2\n").findings() == []


def test_a_linked_test_is_no_duplicate(draft):
    for extension in ("in", "ans"):
        (draft.folder / f"data/secret/5.{extension}").symlink_to(f"1.{extension}")
    assert draft.findings() == []


def test_each_part_reports_its_own_faults(draft):
    draft.write({"statement": None, VALIDATOR: c_text("return 42;"), WRONG: RIGHT}).test("secret/5", 1)
    parts = ("data", "validators", "submissions", "statement")
    assert [[code for _, code, _ in draft.findings(parts=(part,))] for part in parts] == [
        ["duplicate-test"],
        ["lax-input-validator"],
        ["unexpected-result"],
        ["missing-statement"],
    ]


def test_strict_fails_on_a_warning_unless_it_is_ignored(draft):
    draft.test("secret/5", 1)
    assert not draft.check(strict=True).ok
    assert draft.check(strict=True, ignore=("duplicate-test",)).ok


def test_a_package_that_was_not_checked_cannot_pass_by_ignoring_that(draft):
    assert not draft.write({"problem.yaml": "name: [\n"}).check(ignore=("bad-package",)).ok
