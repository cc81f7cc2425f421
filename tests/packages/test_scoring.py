import pytest

from judged.judging.groups import best_score
from tests.packages.making import MODERN, VALIDATOR, by_name, findings, icpc

SCORING = MODERN + "type: scoring"
TESTS = ("sample/1", "secret/a/1", "secret/a/2", "secret/b/1", "secret/b/deeper/2", "secret/b/3")


def groups(a, b, name="test_group.yaml"):
    return {f"data/secret/a/{name}": a, f"data/secret/b/{name}": b}


def test_the_legacy_subtask_recipe(loaded):
    files = groups("accept_score: 12.5\non_reject: break\ngrader_flags: sum min", "", "testdata.yaml")
    files["data/testdata.yaml"] = "on_reject: continue\ngrader_flags: ignore_sample\nrange: 0 inf"
    files["data/secret/testdata.yaml"] = "grader_flags: no_errors accept_if_any_accepted"
    package = loaded(icpc("type: scoring\ngrading: {objective: min}", files, TESTS))
    sample, secret = package.problem.root.children
    a, b = secret.children
    assert (sample.counts, secret.counts, secret.accept_if_any) == (False, True, True)
    assert (a.score_rule, a.stop_at_failure, a.children[0].accept_score) == ("min", True, "25/2")
    assert (b.verdict_rule, b.stop_at_failure, b.children[0].accept_score) == ("worst_error", False, "1")
    assert (b.min_score, b.max_score, package.problem.minimise) == ("0", None, True)


def test_a_custom_grader_gets_its_flags_and_the_checker_must_score(loaded):
    files = {"graders/g.py": "g", "output_validators/v.py": VALIDATOR}
    files["data/secret/testdata.yaml"] = "grading: custom\ngrader_flags: rescale 3"
    package = loaded(icpc("type: scoring\nvalidation: custom score", files))
    sample, secret = package.problem.root.children
    assert (sample.grader, secret.grader.files, secret.grader_args) == (
        None,
        {"g.py": b"g"},
        ("rescale", "3"),
    )
    assert secret.children[0].checker_score == "required"


def test_aggregation_shares_points_exactly_and_folders_do_not_nest_groups(loaded):
    files = groups("max_score: 30", "max_score: 70\nscore_aggregation: sum\nrequire_pass: [sample, secret/a]")
    package = loaded(icpc(SCORING, files, TESTS))
    sample, secret = package.problem.root.children
    a, b = secret.children
    assert (sample.counts, secret.max_score, secret.stop_at_failure) == (False, "100", False)
    assert (a.score_rule, a.max_score, a.stop_at_failure) == ("all_or_nothing", "30", True)
    assert [(test.accept_score, test.checker_score) for test in b.children] == [("70/3", "bounded")] * 3
    assert (b.requires, package.findings) == (("sample", "secret/a"), ())


def test_with_no_groups_every_secret_test_has_an_equal_share(loaded):
    tests = by_name(loaded(icpc(SCORING, {}, TESTS)))
    assert [test.accept_score for test in tests.values()] == ["0"] + ["20"] * 5


def test_an_unbounded_score_comes_from_the_checker(loaded):
    package = loaded(icpc(SCORING, {"data/secret/test_group.yaml": "max_score: unbounded"}))
    test = by_name(package)["secret/1"]
    assert (test.accept_score, test.checker_score, package.problem.root.max_score) == (None, "required", None)


def test_the_drafts_spelling_and_its_share_of_what_is_left(loaded):
    files = groups("scoring: {score: 30, aggregation: min}", "scoring: {aggregation: min}", "testdata.yaml")
    package = loaded(icpc(SCORING, files, TESTS))
    assert [test.accept_score for test in by_name(package).values()][1:] == ["30"] * 2 + ["70"] * 3
    assert ("bad-scoring", "data/secret/b/testdata.yaml") in findings(package)


def test_legacy_keys_under_a_new_label_keep_their_meaning(loaded):
    package = loaded(icpc(SCORING, groups("accept_score: 7", "", "testdata.yaml"), TESTS))
    assert by_name(package)["secret/a/1"].accept_score == "7"


def test_groups_worth_more_than_the_whole_are_reported(loaded):
    package = loaded(icpc(SCORING, groups("max_score: 60", "max_score: 60"), TESTS))
    assert findings(package) == {("bad-scoring", "data/secret/test_group.yaml")}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (groups("max_score: 1\nrequire_pass: secret/b", "max_score: 1"), "not an earlier group"),
        (groups("max_score: 1", "accept_score: 1"), "cannot be combined"),
        (groups("score_aggregation: median", ""), "score_aggregation must be"),
        (groups("max_score: unbounded", ""), "needs a max_score"),
        (groups("range: 0", ""), "range must be two numbers"),
        ({"data/secret/c/test_group.yaml": "max_score: 5"}, "has no tests"),
    ],
)
def test_scoring_that_has_no_one_meaning_is_refused(refusal, files, cause):
    assert cause in refusal(icpc(SCORING, files, TESTS))


@pytest.mark.parametrize(
    ("checker", "settings", "best"),
    [
        (None, "", 1),
        (VALIDATOR, "", None),
        (VALIDATOR, "range: 0 100", 100),
        (VALIDATOR, "accept_score: 7", 7),
    ],
)
def test_the_best_score_allows_for_a_legacy_checker_that_gives_its_own(loaded, checker, settings, best):
    yaml = f"type: scoring\nvalidation: {'custom' if checker else 'default'}"
    files = {"output_validators/v.py": checker, "data/secret/testdata.yaml": settings}
    assert best_score(loaded(icpc(yaml, files, tests=["secret/1"])).problem.root) == best


def test_a_test_that_is_in_no_group_is_named(loaded):
    files = {"data/secret/a/test_group.yaml": "max_score: 100"}
    package = loaded(icpc(SCORING, files, tests=["secret/a/1", "secret/b/1"]))
    assert findings(package) == {("bad-scoring", "data/secret/b/1.in")}


def test_a_group_that_only_lacks_its_answers_is_told_how_to_get_them(refusal):
    files = {"data/secret/a/test_group.yaml": "max_score: 100", "data/secret/a/1.in": "1"}
    assert "--write-answers" in refusal(icpc(SCORING, files))
