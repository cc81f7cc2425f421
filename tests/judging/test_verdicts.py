"""Each file in programs/ starts with a comment: its verdict, then some words of its message."""

import signal
from pathlib import Path

import pytest
from msgspec.structs import replace

from judged.errors import JudgeError
from judged.judging.verdicts import STARVED_RUNS, fault, steady
from judged.sandbox import MIB, Limits, Outcome
from judged.source import Source
from tests.judging.making import PROBLEMS

PROGRAMS = Path(__file__).parent / "programs"
CLEAN = Outcome(
    exit_code=0,
    signal=None,
    cpu_ms=1,
    wall_ms=1,
    memory_kb=100,
    stopped=None,
    out_of_memory=False,
    starved=False,
    stdout=b"",
    stderr=b"",
    files={},
)


def programs(kind):
    return pytest.mark.parametrize("path", sorted((PROGRAMS / kind).iterdir()), ids=lambda path: path.stem)


def assert_as_stated(engine, make, path, test, repeats=1, **fields):
    verdict, _, words = path.read_text().splitlines()[0].removeprefix("// ").partition(" ")
    problem = make.problem(test, limits={"time_ms": 100 if verdict == "TLE" else 5000}, **fields)
    source = Source({path.name: path.read_bytes()})
    judgement = engine.judge(problem, source)
    assert (judgement.verdict, words in judgement.message) == (verdict, True), judgement.message
    if repeats > 1 and verdict != "TLE":
        submission = engine.prepare(problem, source)
        assert {submission.run(test, 5000).verdict for _ in range(repeats)} == {verdict}


@programs("batch")
def test_batch_program(engine, make, path):
    assert_as_stated(engine, make, path, make.test("1", "3 4\n", "7\n"))


@programs("interactive")
def test_interactive_program_gets_the_same_verdict_every_time(engine, make, path):
    repeats = 8 if engine.sandbox.backend == "gvisor" else 40  # each one boots two gVisors
    interactor = Source({"interact.c": (PROBLEMS / "guess/output_validator/interact.c").read_bytes()})
    assert_as_stated(engine, make, path, make.test("1", "500\n"), repeats, interactor=interactor)


def test_precedence_is_memory_time_output_exit_status():
    limits = Limits(cpu_ms=1100, wall_ms=3000, memory_bytes=MIB)
    worst = replace(CLEAN, cpu_ms=1001, stopped="output", exit_code=None, signal=signal.SIGKILL)
    assert fault(worst, limits, 1000, True)[0] == "MLE"
    assert fault(worst, limits, 1000, False)[0] == "TLE"
    assert fault(replace(worst, cpu_ms=1000), limits, 1000, False)[0] == "OLE"
    assert fault(replace(worst, cpu_ms=1000, stopped=None), limits, 1000, False)[0] == "RE"
    assert fault(replace(CLEAN, memory_kb=10**6), limits, 1000, False) is None


class Host:
    """A sandbox in which 200 ms of spinning take this long."""

    def __init__(self, wall_ms):
        self.run = lambda command: replace(CLEAN, cpu_ms=200, wall_ms=wall_ms)


@pytest.mark.parametrize(
    ("times", "counted"),
    [
        ([1000], 1000),
        ([1101], 1101),
        ([1050, 990], 990),
        ([1100, 1080, 999], 999),
        ([1050, 1010, 1090], 1010),
        ([1050, 1200, 980], 980),
    ],
)
def test_a_borderline_run_is_repeated_and_the_best_counts(times, counted):
    left = [replace(CLEAN, cpu_ms=ms) for ms in times]
    assert steady(Host(2000), lambda: left.pop(0), lambda outcome: outcome, 1000).cpu_ms == counted
    assert not left


def test_a_starved_run_is_repeated_and_never_the_contestants_fault():
    starved = replace(CLEAN, stopped="wall", starved=True)
    left = [starved, starved, CLEAN]
    assert steady(Host(2000), lambda: left.pop(0), lambda outcome: outcome, 1000) == CLEAN
    left = [starved] * STARVED_RUNS
    with pytest.raises(JudgeError, match="too busy"):
        steady(Host(2000), lambda: left.pop(0), lambda outcome: outcome, 1000)


def test_a_run_that_starves_while_others_get_their_core_is_too_slow():
    starved = replace(CLEAN, starved=True, stopped="wall")
    assert steady(Host(200), lambda: starved, lambda outcome: outcome, 1000) == starved


def test_a_run_that_someone_killed_gets_another_try():
    left = [replace(CLEAN, exit_code=None, signal=9), CLEAN]
    assert steady(Host(200), lambda: left.pop(0), lambda outcome: outcome, 1000) == CLEAN
