import os
import threading

import pytest
from msgspec.structs import replace

from judged.judging import known
from judged.judging.engine import Pace, Paused
from judged.judging.known import KnownResults, RunCache, under_limit
from judged.judging.results import RunResult
from tests.judging.making import ECHO, c

CLOCK = c('struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); printf("%ld.%ld", t.tv_sec, t.tv_nsec);')


@pytest.mark.parametrize(
    ("verdict", "cpu_ms", "wall_ms", "new_limit", "reused"),
    [
        ("AC", 500, 500, 500, "AC"),
        ("WA", 500, 500, 9000, "WA"),
        ("AC", 500, 500, 480, None),
        ("AC", 500, 500, 400, "TLE"),
        ("AC", 5, 2500, 100, None),
        ("TLE", 1100, 1100, 1000, "TLE"),
        ("TLE", 1100, 1100, 300, "TLE"),
        ("TLE", 1100, 1100, 1001, None),
    ],
)
def test_reuse_under_another_time_limit(verdict, cpu_ms, wall_ms, new_limit, reused):
    run = under_limit(RunResult(verdict=verdict, limit_ms=1000, cpu_ms=cpu_ms, wall_ms=wall_ms), new_limit)
    assert (run and run.verdict) == reused


def test_a_run_is_reused_until_anything_that_shapes_it_changes(engine, make, tmp_path):
    test = make.test("1", "in", "ans", sample=True)

    def printed(test=test, source=CLOCK, **fields):
        submission = engine.prepare(make.problem(test, **fields), source)
        return RunCache(tmp_path).run(submission, test, 2000).detail.output

    first = printed()
    assert printed(replace(test, name="renamed"), limits={"time_ms": 5}) == first
    others = [
        printed(make.test("1", "IN", "ans")),
        printed(make.test("1", "in", "ANS")),
        printed(replace(test, args=("x",))),
        printed(replace(test, checker_args=("case_sensitive",))),
        printed(replace(test, files={"x": test.input})),
        printed(source=replace(CLOCK, files={"main.c": CLOCK.files["main.c"] + b"\n"})),
        printed(checkers=(c("return 42;"),)),
        printed(checkers=(c("return 43;"),)),
        printed(limits={"memory_mib": 65}),
        printed(limits={"output_mib": 2}),
    ]
    assert len({first, *others}) == 1 + len(others)
    for shelf in (tmp_path / "runs").iterdir():
        shelf.write_bytes(shelf.read_bytes()[:50])
    assert first != printed() == printed()


def test_the_shelves_used_longest_ago_go_when_the_cache_is_full(tmp_path, monkeypatch):
    run = RunResult(verdict="AC", message="x" * 100_000)
    for age, name in enumerate("abc"):
        RunCache(tmp_path).remembered(name, "key", lambda: run)
        os.utime(next((tmp_path / "runs").glob(f"{name}.*")), (age, age))
    monkeypatch.setattr(known, "_MAX_BYTES", 250_000)
    runs = RunCache(tmp_path)
    assert runs.remembered("a", "key", pytest.fail) == run
    runs.remembered("d", "key", lambda: run)
    assert sorted(path.stem for path in (tmp_path / "runs").iterdir()) == ["a", "c", "d"]


class OneTestAtATime(Pace):
    turns = 0

    def width(self):
        return 1

    def turn(self, test, cancel):
        self.turns += 1
        assert threading.current_thread() is threading.main_thread()
        if self.turns > 1:
            raise Paused
        return super().turn(test, cancel)


def test_judging_gives_way_between_tests_and_goes_on_with_its_results(engine, make):
    problem, kept = make.problem(*(make.test(str(n), f"{n}\n") for n in range(4))), {}

    def go_on():
        known = KnownResults(kept, kept.__setitem__)
        return engine.judge(problem, ECHO, known=known, pace=OneTestAtATime(engine.sandbox))

    for done in (1, 2, 3):
        with pytest.raises(Paused):
            go_on()
        assert len(kept) == done
    assert go_on().cases_passed == 4


def test_a_secret_run_never_stands_in_for_a_sample(engine, make):
    secret, known = make.test("1", "1"), KnownResults()
    candidate = engine.prepare(make.problem(secret), CLOCK)
    known.run(candidate, secret, 2000)
    assert known.find(candidate, replace(secret, sample=True), 2000) is None


def test_only_a_changed_test_is_run_again(engine, make):
    tests, kept = [make.test(str(n), f"{n}\n") for n in range(4)], {}
    engine.judge(make.problem(*tests), ECHO, known=KnownResults({}, kept.__setitem__))
    known = KnownResults(kept)
    judgement = engine.judge(make.problem(*tests[:3], make.test("3", "3\n", "4\n")), ECHO, known=known)
    assert (judgement.verdict, len(known.used), len(known.new)) == ("WA", 4, 1)
