import os
import signal
import subprocess
from contextlib import ExitStack, suppress

import psutil
import pytest

from judged.sandbox import MIB, Command
from tests.processes import busy_seconds, started_by
from tests.sandbox.conftest import limits

REJECT_BAD = 'read query || exit 43; [ "$query" = good ] || exit 43; echo yes; exit 42'


def converse(sandbox, program, interactor=REJECT_BAD, **changes):
    return sandbox.converse(
        Command(argv=("/bin/sh", "-c", program), limits=limits(**changes)),
        Command(argv=("/bin/sh", "-c", interactor), limits=limits()),
    )


def test_each_side_reads_the_other(sandbox):
    talk = converse(sandbox, 'echo good; read answer; [ "$answer" = yes ]')
    assert (talk.program.exit_code, talk.interactor.exit_code) == (0, 42)


@pytest.mark.parametrize("then", ["while :; do :; done", "kill -SEGV $$", "read x || exit 1"])
def test_an_interactor_that_needs_no_more_to_reject_is_always_first(sandbox, then):
    for _ in range(20):
        talk = converse(sandbox, f"echo bad; {then}")
        assert (talk.interactor_first, talk.interactor.exit_code) == (True, 43)


def test_an_interactor_that_rejects_only_at_the_end_of_the_file_is_never_first(sandbox):
    for _ in range(20):
        talk = converse(sandbox, "exit 1")
        assert (talk.interactor_first, talk.program.exit_code, talk.interactor.exit_code) == (False, 1, 43)


def test_an_interactor_that_naps_on_a_busy_core_is_not_taken_to_wait_for_input(sandbox):
    if sandbox.backend == "gvisor":
        pytest.skip("the host cannot see why a process in gVisor sleeps")
    naps = "for nap in 1 2 3 4 5 6 7 8; do sleep 0.005; done; exit 43"
    with ExitStack() as rivals:
        for core in os.sched_getaffinity(0):
            rival = rivals.enter_context(subprocess.Popen(["/bin/sh", "-c", "while :; do :; done"]))
            rivals.callback(rival.kill)
            os.sched_setaffinity(rival.pid, {core})
        assert all(converse(sandbox, "exit 1", naps).interactor_first for _ in range(8))


def test_an_early_exit_does_not_kill_a_talkative_interactor(sandbox):
    talk = converse(sandbox, "exit 0", f"head -c {20 * MIB} /dev/zero && exit 43")
    assert (talk.interactor.exit_code, talk.interactor.stopped) == (43, None)


def test_an_interactor_that_babbles_at_the_end_of_the_file_is_stopped(sandbox):
    talk = converse(sandbox, "exit 0", "read x; exec yes")
    assert (talk.interactor.stopped, talk.interactor_first) == ("output", False)


def test_an_interactor_may_close_its_output_and_then_wait_for_the_end(sandbox):
    program = Command(argv=("/bin/cat",), limits=limits(wall_ms=2000))
    script = "echo done; exec >&-; cat >/dev/null; exit 42"
    talk = sandbox.converse(program, Command(argv=("/bin/sh", "-c", script), limits=limits(wall_ms=2000)))
    assert (talk.program.exit_code, talk.interactor.exit_code, talk.interactor_first) == (0, 42, False)


def test_two_sides_that_kept_each_other_waiting_were_not_starved(sandbox, probe):
    side = probe.command("spin-then-read", 500, wall_ms=600)
    before = busy_seconds()
    program = sandbox.converse(side, side).program
    busy = busy_seconds() - before
    if program.starved and busy > 1.25:
        pytest.skip("other processes did take the core")
    assert (program.stopped, program.starved) == ("wall", False)


def test_conversations_do_not_pile_up_in_the_launcher(sandbox):
    def size():
        total = 0
        for launcher in started_by(os.getpid(), "launcher.main", recursive=True):
            with suppress(psutil.NoSuchProcess):
                total += launcher.memory_info().rss
        return total

    side = Command(argv=("/bin/true",), limits=limits(), files={"data": bytes(4 * MIB)})
    sandbox.converse(side, side)
    before = size()
    for _ in range(30):
        sandbox.converse(side, side)
    assert before > 0 and size() - before < 60 * MIB


def test_a_deadlock_ends_on_the_programs_clock(sandbox):
    talk = converse(sandbox, "read x", wall_ms=1500)
    assert (talk.program.stopped, talk.program.starved, talk.interactor.exit_code) == ("wall", False, 43)


def test_a_slow_interactor_does_not_use_up_the_programs_clock(sandbox, probe):
    program = Command(argv=("/bin/cat",), limits=limits(wall_ms=1500))
    talk = sandbox.converse(program, probe.command("spin", 1800), interactor_accepts=0)
    assert (talk.program.exit_code, talk.interactor.exit_code) == (0, 0)


def test_a_busy_interactor_is_not_waited_for_once_the_program_is_out_of_time(sandbox, probe):
    talk = sandbox.converse(probe.command("spin", 20_000, cpu_ms=200), probe.command("spin", 20_000))
    assert (talk.program.stopped, talk.interactor.stopped, talk.interactor_first) == ("cpu", "peer", False)


def test_writing_on_after_acceptance_meets_the_output_limit(sandbox):
    talk = converse(sandbox, "echo good; exec yes", output_bytes=MIB)
    assert (talk.program.stopped, talk.program.signal) == ("output", signal.SIGKILL)


def test_the_program_cannot_see_the_interactors_files(sandbox):
    interactor = Command(argv=("/bin/sh", "-c", "pwd; cat >&2"), limits=limits(), files={"1.ans": b"MARKER"})
    script = "read there; cat 1.ans $there/1.ans /proc/*/cwd/1.ans; echo tried"
    talk = sandbox.converse(Command(argv=("/bin/sh", "-c", script), limits=limits()), interactor)
    assert talk.interactor.stderr == b"tried\n"
