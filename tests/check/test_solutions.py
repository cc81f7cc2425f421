"""Each version's rule for solutions, and how little is run to apply it."""

import pytest

from judged.errors import JudgeError
from judged.judging.engine import Engine
from judged.judging.timelimit import infer_time_limit
from judged.packages import load
from tests.check.making import LIMITS, MODERN, RIGHT, SPINS, WRONG_ON_2, burning, by_name, checker, solution

ONLY = {"parts": ("submissions",)}
WRONG, SLOW = "submissions/wrong_answer/a.c", "submissions/time_limit_exceeded/a.c"
AT_LIMIT = 221  # 0.2 s, and the tenth that a borderline run may go over


def verdicts(report, name):
    return " ".join(case.verdict for case in by_name(report, name).cases)


def limits_of(runs, *inputs):
    """Rounded to hundredths of a second, and leaving out the accepted solution's run of each input."""
    limits = [round(cpu_ms, -1) for cpu_ms, given in runs if int(given) in inputs]
    for _ in inputs:
        limits.remove(round(AT_LIMIT, -1))
    return limits


def test_legacy_goes_by_the_first_failure_and_stops_there(draft, runs, one_core):
    report = draft.legacy().write({WRONG: solution("if (n == 4) abort(); n += n == 1;")}).check(**ONLY)
    assert (report.ok, verdicts(report, "a.c"), len(runs)) == (True, "AC WA", 5 + 2)


def test_legacy_runs_a_slow_solution_to_the_margin_on_one_test(draft, runs, one_core):
    report = draft.legacy().write({SLOW: SPINS}).check(strict=True, **ONLY)
    assert (report.ok, verdicts(report, "a.c"), limits_of(runs, 2, 3, 4)) == (True, "AC AC TLE", [400])


def test_2025_09_runs_a_slow_solution_on_every_test_but_to_the_margin_once(draft, runs, one_core):
    report = draft.write({SLOW: SPINS}).check(**ONLY)
    assert (report.ok, verdicts(report, "a.c")) == (True, "AC AC TLE TLE TLE")
    assert limits_of(runs, 2, 3, 4) == [300, 220, 220]
    assert (report.upper_margin.solution, report.upper_margin.ok) == ("time_limit_exceeded/a.c", True)


def test_a_slow_solution_that_may_get_anything_stops_at_its_first_slow_test(draft):
    rule = "time_limit_exceeded: {permitted: [AC, WA, TLE, RTE]}"
    report = draft.write({SLOW: SPINS, "submissions/submissions.yaml": rule}).check(strict=True, **ONLY)
    assert (report.ok, verdicts(report, "a.c"), report.upper_margin.ok) == (True, "AC AC TLE", True)


def test_a_draft_goes_by_the_first_failure_too(draft):
    draft.write({"problem.yaml": MODERN.replace("2025-09", "2023-07-draft") + LIMITS, SLOW: SPINS})
    report = draft.write({WRONG: solution("if (n == 4) abort(); n += n == 1;")}).check(**ONLY)
    assert (report.ok, verdicts(report, "exceeded/a.c")) == (True, "AC AC TLE")
    assert verdicts(report, "answer/a.c") == "AC WA"


def test_the_margin_may_be_met_after_the_first_slow_test(draft):
    slower_and_slower = solution("while (n >= 2 && clock() < (n == 2 ? 250000 : 9000000)) {}")
    report = draft.legacy().write({SLOW: slower_and_slower}).check(strict=True, **ONLY)
    assert (report.ok, verdicts(report, "a.c")) == (True, "AC AC TLE TLE")


def test_a_rejected_solution_is_run_only_until_it_fails(draft):
    report = draft.write({"submissions/rejected/a.c": WRONG_ON_2}).check(**ONLY)
    assert (report.ok, verdicts(report, "a.c")) == (True, "AC AC WA")


def test_margins_are_warnings_in_the_legacy_format(draft):
    draft.legacy().write({SLOW: burning(260, "n == 1"), "submissions/accepted/b.c": burning(80, "n == 1")})
    assert [finding[:2] for finding in draft.findings(**ONLY)] == [
        ("warning", "tight-time-limit"),
        ("warning", "loose-time-limit"),
    ]


def test_legacy_tolerates_a_verdict_reached_within_the_margin(draft):
    draft.legacy().write({WRONG: solution("while (n == 1 && clock() < 260000) {} n += n == 1;")})
    assert draft.findings(**ONLY) == [("warning", "needs-extra-time", WRONG)]


def test_the_inferred_limit_is_the_one_that_judging_uses(draft, tmp_path):
    draft.write({"problem.yaml": MODERN + "limits: {time_resolution: 0.25}\n", SLOW: SPINS})
    report = draft.write({"submissions/accepted/b.c": burning(150, "n == 1")}).check(**ONLY)
    assert (report.ok, report.time_limit_ms, report.time_limit_inferred) == (True, 500, True)
    assert report.lower_margin.solution == "accepted/b.c"
    assert infer_time_limit(Engine(draft.sandbox, draft.cache), load(draft.folder, tmp_path)) == 500


def test_the_checker_rules_once_on_each_distinct_output_of_a_test(draft, runs, one_core):
    draft.write({"output_validator/check.c": checker("n == want"), WRONG: WRONG_ON_2})
    report = draft.write({"submissions/accepted/b.c": solution("n += 0;")}).check(**ONLY)
    assert (report.ok, verdicts(report, "answer/a.c")) == (True, "AC AC WA AC AC")
    assert len(runs) == 3 * 5 + 5 + 1  # the wrong 3 of test 2 is not taken for the right 3 of test 3


def test_the_checker_rules_again_on_the_same_output_under_other_arguments(draft):
    for end in ("in", "ans"):
        (draft.folder / f"data/secret/9.{end}").symlink_to(f"1.{end}")
    draft.write({"output_validator/check.py": "import sys; sys.exit(43 if sys.argv[4:] else 42)"})
    report = draft.write({"data/secret/9.yaml": "output_validator_args: [no]"}).check(**ONLY)
    [finding] = report.findings
    assert "got WA on secret/9" in finding.message


def test_a_crash_is_reported_with_what_it_printed(draft):
    draft.write({WRONG: solution('if (n == 1) { fputs("out of range", stderr); return 1; }')})
    [finding] = draft.check(**ONLY).findings
    assert finding.message.endswith("wrong_answer/ permits only AC or WA; it printed:\nout of range")


@pytest.mark.parametrize(("folder", "ok"), [("wrong_answer", True), ("run_time_error", False)])
def test_where_every_solution_is_accepted_some_test_must_show_the_folders_verdict(draft, folder, ok):
    settings = {
        "data/testdata.yaml": "grader_flags: always_accept\n",
        f"submissions/{folder}/a.c": WRONG_ON_2,
    }
    report = draft.legacy("type: scoring\n").write(settings).check(**ONLY)
    assert (report.ok, by_name(report, "a.c").verdict) == (ok, "AC")


def scored(draft):
    draft.write({"data/secret": None, "problem.yaml": MODERN + LIMITS + "type: scoring\n"})
    for group, points, numbers in (("a", 30, (1,)), ("b", 70, (1, 2))):
        draft.write({f"data/secret/{group}/test_group.yaml": f"max_score: {points}\n"})
        for number in numbers:
            draft.test(f"secret/{group}/{number}", number)
    return draft


def test_a_test_shared_by_groups_runs_once_and_is_no_duplicate(draft, runs):
    report = scored(draft).check(parts=("submissions",))
    assert (report.submissions[0].score, len(report.submissions[0].cases), len(runs)) == (100, 4, 3)
    assert draft.findings() == []


@pytest.mark.parametrize(
    ("rule", "ok"),
    [
        ("score: 30", True),
        ("score: [31, 99]", False),
        ("secret/a: {score: 30}", True),
        ("secret/b: {score: 70}", False),
        ("secret: {score: [20, 40]}", True),
    ],
)
def test_expected_scores(draft, rule, ok):
    scored(draft).write({WRONG: WRONG_ON_2, "submissions/submissions.yaml": f"wrong_answer/a.c:\n  {rule}\n"})
    report = draft.check(**ONLY)
    assert (report.ok, by_name(report, "a.c").ok, by_name(report, "a.c").score) == (ok, ok, 30)


def test_a_subtask_whose_prerequisite_failed_is_not_run_and_is_not_accepted(draft):
    scored(draft).write({"data/secret/b/test_group.yaml": "max_score: 70\nrequire_pass: secret/a\n"})
    report = draft.write({WRONG: solution("if (n == 2) abort(); n += n == 1;")}).check(**ONLY)
    assert (report.ok, verdicts(report, "a.c")) == (True, "AC WA")
    draft.write({"submissions/submissions.yaml": "wrong_answer/a.c:\n  secret/b: {permitted: [AC]}\n"})
    assert draft.findings(**ONLY) == [("error", "unexpected-result", WRONG)]


def test_a_partial_solution_with_the_best_score(draft):
    partial = "submissions/partially_accepted/a.c"
    assert scored(draft).write({partial: RIGHT}).findings(**ONLY) == [
        ("warning", "unexpected-score", partial)
    ]


def test_an_accepted_solution_that_fails_an_ignored_sample(draft):
    draft.legacy("type: scoring\n").write({"data/sample/0.ans": "9\n"})
    draft.write({"data/testdata.yaml": "on_reject: continue\ngrader_flags: ignore_sample\n"})
    assert draft.findings(**ONLY) == [("warning", "sample-failed", "submissions/accepted/right.c")]


def test_a_failure_of_the_host_is_not_blamed_on_the_package(draft, monkeypatch):
    def refuse(*args, **options):
        raise JudgeError("no space left")

    draft.check(parts=("statement",))
    monkeypatch.setattr(draft.sandbox, "run", refuse)
    report = draft.check(ignore=("judge-failed",), **ONLY)
    assert (report.ok, [finding.code for finding in report.findings]) == (False, ["judge-failed"])
