"""A second check runs nothing, and nothing that changed is served from the cache."""

import os

from judged.check.packages import empty_cache
from tests.check.making import MODERN, SPINS, WRONG_ON_2, burning, by_name, c_text, checker, solution

ACCEPTED = "submissions/accepted/right.c"


def codes(draft):
    return [code for _, code, _ in draft.findings()]


def test_a_second_check_runs_nothing_and_says_the_same(draft, runs):
    draft.legacy("validation: custom\ntype: scoring\nlimits: {time_safety_margin: 1.1}\n", time_limit=None)
    draft.write(
        {
            "output_validators/check/check.c": checker("read == 1 && n == want"),
            "graders/grader.c": c_text(
                'char v[9]; while (scanf("%s %*s", v) > 0 && *v == 65); printf("%s 1", v);'
            ),
            "data/testdata.yaml": "grading: custom\n",
            "data/invalid_input/large.in": "100\n",
            "submissions/wrong_answer/a.c": WRONG_ON_2,
            "submissions/time_limit_exceeded/a.c": SPINS,
        }
    )
    first = draft.check()
    assert first.ok and runs
    runs.clear()
    assert (draft.check(), runs) == (first, [])


def test_only_a_changed_test_is_run_again_even_if_its_size_and_time_stay(draft, runs):
    assert codes(draft) == []
    path = draft.folder / "data/secret/3.in"
    before = path.stat()
    path.write_text("7\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    runs.clear()
    assert codes(draft) == ["unexpected-result"]
    assert [given for _, given in runs] == [b"7\n", b"7\n"]  # the validator and the solution


def test_changed_answer(draft):
    assert codes(draft) == []
    assert codes(draft.write({"data/secret/3.ans": "7\n"})) == ["unexpected-result"]


def test_changed_source(draft):
    assert codes(draft) == []
    assert codes(draft.write({ACCEPTED: WRONG_ON_2})) == ["unexpected-result"]


def test_changed_checker(draft):
    assert codes(draft.write({"output_validator/check.c": checker("read == 1 && n == want")})) == []
    draft.write({"output_validator/check.c": checker("read == 1 && n == want && n != 3")})
    assert codes(draft) == ["unexpected-result"]


def test_changed_checker_flags(draft):
    assert codes(draft.write({"data/secret/3.ans": "3.0\n"})) == ["unexpected-result"]
    assert (
        codes(draft.write({"data/secret/test_group.yaml": "output_validator_args: [float_tolerance, '0']"}))
        == []
    )


def test_changed_validator_and_changed_arguments(draft):
    assert codes(draft) == []
    draft.write({"input_validators/other.c": c_text("return argc > 1 ? 43 : 42;")})
    assert codes(draft) == []
    assert codes(draft.write({"data/sample/test_group.yaml": "input_validator_args: [x]"})) == [
        "invalid-input"
    ]
    assert codes(draft.write({"input_validators/other.c": c_text("return 42;")})) == []


def test_changed_time_limit_reruns_only_what_it_can_change(draft, runs):
    def under(seconds):
        runs.clear()
        draft.write({"problem.yaml": MODERN + f"limits: {{time_limit: {seconds}}}\n"})
        return by_name(draft.check(), "right.c").verdict, [given for _, given in runs]

    draft.write({ACCEPTED: burning(150, "n == 4")})
    assert under(0.1)[0] == "TLE"
    assert under(1) == ("AC", [b"4\n"])
    assert under(2) == ("AC", [])
    assert under(0.1) == ("TLE", [])


def test_changed_memory_limit(draft):
    draft.write(
        {
            ACCEPTED: solution(
                "volatile char *p = malloc(99 << 20); for (int i = 0; i < 99 << 20; i += 4096) p[i] = 1;"
            )
        }
    )
    for memory, verdict in ((256, "AC"), (64, "MLE")):
        draft.write({"problem.yaml": MODERN + f"limits: {{time_limit: 5, memory: {memory}}}\n"})
        assert draft.check().submissions[0].verdict == verdict


def test_changed_toolchain(draft, tmp_path, monkeypatch):
    draft.write({ACCEPTED: solution("\n#ifdef OTHER\nn++;\n#endif\n")})
    assert codes(draft) == []
    profile = tmp_path / "config/judge/languages/c.toml"
    profile.parent.mkdir(parents=True)
    profile.write_text('[variables]\nflags = "-O2 -DOTHER"\n')
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    assert codes(draft) == ["unexpected-result"]


def test_an_empty_cache_serves_nothing(draft, runs):
    draft.check(parts=("submissions",))
    with empty_cache() as draft.cache:
        assert draft.check(parts=("submissions",)).ok
    assert len(runs) == 2 * 5
