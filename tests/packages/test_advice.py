"""The slips that setters make, which would otherwise pass in silence or with no word of what to do."""

import os
from pathlib import Path

import pytest

from judged.packages import holder_of
from tests.packages.making import MODERN, VALIDATOR, findings, icpc, write


@pytest.mark.parametrize(
    ("files", "path"),
    [
        (["checker.py"], "checker.py"),
        (["Checker/check.cpp"], "Checker"),
        (["output-validator/check.py"], "output-validator"),
        (["input_validator/validate.py"], "input_validator"),
        (["solutions/accepted/a.py"], "solutions"),
        (["submissions.yaml"], "submissions.yaml"),
        (["submissions/submissions.yml"], "submissions/submissions.yml"),
        (["data/secret/a/test_group.yml"], "data/secret/a/test_group.yml"),
        (["data/secret/testgroup.yaml"], "data/secret/testgroup.yaml"),
        (["data/secret/in5.txt", "data/secret/out5.txt"], "data/secret"),
    ],
)
def test_a_file_that_is_nearly_in_its_place(loaded, files, path):
    assert findings(loaded(icpc(MODERN, dict.fromkeys(files, "x")))) == {("ignored-file", path)}


def test_clutter_beside_the_real_thing_is_left_alone(loaded):
    files = dict.fromkeys(["checker.py", "check.sh", "data/secret/gen.py", "data/secret/1.desc"], "x")
    assert findings(loaded(icpc(MODERN, files | {"output_validator/check.py": VALIDATOR}))) == set()


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ("time_limit: 2", "it belongs under `limits`"),
        ("output_validator_args: [case_sensitive]", "it belongs in a test_group.yaml"),
        ("limits: {timelimit: 2}", "did you mean time_limit?"),
        ("Type: scoring", "did you mean type?"),
        ("limits: {time_limit: 1000}", "in seconds, not milliseconds"),
        ("limits: {time_limit: 1.5}", "a multiple of limits.time_resolution"),
    ],
)
def test_a_slip_in_the_settings(loaded, settings, advice):
    [finding] = loaded(icpc(MODERN + settings)).findings
    assert advice in finding.message


@pytest.mark.parametrize("text", ["name:\xa0Sum\n", "name:\xa0Sum\ntype: scoring\n"])
def test_a_no_break_space_is_named(refusal, text):
    assert "no-break spaces" in refusal(icpc(text))


def test_a_pattern_that_matches_nothing_is_shown_a_name_that_exists(loaded):
    rules = "a.py: {score: 1}\naccepted/a.py: {'1': {permitted: AC}}"
    files = {"submissions/accepted/a.py": "x", "submissions/submissions.yaml": rules}
    found = loaded(icpc(MODERN, files)).findings
    assert [finding.message.split()[-1] for finding in found] == ["accepted/a.py", "secret/1"]


def test_a_part_of_a_package_stands_for_it(tmp_path, monkeypatch):
    top = write(tmp_path / "sum", icpc(MODERN, {"old/v1/problem.yaml": "", "old.zip": ""}))
    parts = ("data", "data/secret", "problem.yaml", "statement")
    assert [holder_of(top / part) for part in parts] == [top] * len(parts)
    assert [holder_of(top / part) for part in ("", "old", "old/v1", "old.zip")] == [None] * 4
    monkeypatch.chdir(top / "data/secret")
    assert holder_of(Path()) == Path(os.pardir, os.pardir)
