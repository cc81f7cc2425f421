import os
import resource
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from judged.errors import JudgeError
from judged.sandbox import MIB, PROGRAM, WORK, Command
from tests.processes import busy_seconds
from tests.sandbox.conftest import limits


def test_an_exit_code_or_a_signal_comes_back(probe):
    assert probe("exit", 3).exit_code == 3
    assert probe("abort").signal == signal.SIGABRT
    outcome = probe("raise", signal.SIGKILL.value)
    assert (outcome.signal, outcome.out_of_memory, outcome.stopped) == (signal.SIGKILL, False, None)


def test_the_input_is_a_seekable_file_that_opens_by_name(probe):
    assert probe("cat-twice", stdin=b"ab").stdout == b"abab"
    assert probe("cat-by-name", stdin=b"ab").stdout == b"ab"
    assert probe("cat-mapped", stdin=b"ab").stdout == b"ab"


def test_files_go_in_and_come_back(sandbox, marker):
    command = Command(
        argv=("/bin/sh", "-c", f"cat in/a b > {WORK}/out/both; echo > unasked"),
        limits=limits(),
        files={"in/a": b"1 ", "b": marker, "out/": b""},
        collect=("out",),
    )
    assert sandbox.run(command).files == {"out/both": b"1 MARKER_4711\n"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"argv": ("/usr/bin/absent",)}, "/usr/bin/absent"),
        ({"argv": (f"{PROGRAM}/absent",), "program": "/usr/bin"}, "absent"),
        ({"files": {"../x": b""}}, "leaves the working directory"),
        ({"program": "/absent"}, "No such file"),
    ],
)
def test_a_command_that_cannot_start_is_the_judges_fault(sandbox, probe, changes, cause):
    with pytest.raises(JudgeError, match=cause):
        sandbox.run(Command(**{"argv": ("/bin/true",), "limits": limits()} | changes))
    assert probe("exit", 0).exit_code == 0


@pytest.mark.parametrize(
    "content",
    [b"no program", b"#!/absent\n", Path("/bin/true").read_bytes()[:800]],
    ids=["text", "script", "cut-short"],
)
def test_a_built_program_that_cannot_be_loaded_is_its_own_fault(sandbox, open_folder, content):
    (open_folder / "main").write_bytes(content)
    (open_folder / "main").chmod(0o755)
    outcome = sandbox.run(Command(argv=(f"{PROGRAM}/main",), limits=limits(), program=str(open_folder)))
    assert outcome.exit_code in (126, 127)
    assert b"cannot be loaded" in outcome.stderr or sandbox.backend == "gvisor"  # a shell says it there


def test_cpu_time_stops_a_loop(probe):
    outcome = probe("spin", 20_000, cpu_ms=200)
    assert outcome.stopped == "cpu"
    assert 200 < outcome.cpu_ms < 2000  # the backstop would come later


def test_cpu_time_counts_the_whole_tree(probe):
    each = 150 if probe.sandbox.backend == "native" else 20_000  # gVisor's own clocks count a wait as work
    assert probe("spin-in-children", each, 8, cpu_ms=500).stopped == "cpu"


def test_the_wall_clock_stops_a_sleeper(probe):
    outcome = probe("sleep", 30_000, wall_ms=1500)
    assert (outcome.stopped, outcome.starved) == ("wall", False)


def test_the_wall_clock_does_not_stretch_for_a_program_that_naps(probe):
    def stretched():
        before = busy_seconds()
        outcome = probe("naps", 100_000, 200, wall_ms=1000)
        busy = busy_seconds() - before
        assert outcome.stopped == "wall"
        return outcome.wall_ms / 1000 > 1.3 + busy - outcome.cpu_ms / 1000  # strangers' time is made good

    assert not all(stretched() for _ in range(3))


@contextmanager
def crowded(probe):
    """Eight strangers spin on each core."""
    spin = [probe.path, "spin", "20000"]
    hogs = [subprocess.Popen(spin, start_new_session=True) for _ in range(8 * len(os.sched_getaffinity(0)))]
    try:
        for index, hog in enumerate(hogs):
            os.sched_setaffinity(hog.pid, [sorted(os.sched_getaffinity(0))[index // 8]])
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def test_a_run_that_never_gets_the_core_is_starved_not_slow_or_idle(probe):
    with crowded(probe):
        outcome = probe("spin", 5000, wall_ms=300, idle_ms=150)
    assert (outcome.stopped, outcome.starved) == ("wall", True)


def test_a_sleeper_on_a_crowded_core_is_not_starved(probe):
    with crowded(probe):
        outcome = probe("sleep", 30_000, wall_ms=1000)
    assert (outcome.stopped, outcome.starved) == ("wall", False)


def test_a_run_cannot_pass_its_own_crowding_off_as_starvation(probe):
    outcome = probe("spin-in-children", 20_000, 10, wall_ms=1000)
    assert outcome.stopped == "wall"
    assert not outcome.starved or outcome.cpu_ms < outcome.wall_ms * 0.3


def test_memory_past_the_limit_is_reported_as_such(probe):
    assert probe("touch", 128, memory_bytes=64 * MIB).out_of_memory
    outcome = probe("touch", 45, memory_bytes=64 * MIB)
    assert (outcome.exit_code, outcome.out_of_memory) == (0, False)
    assert 20 << 10 < outcome.memory_kb <= 64 << 10


def test_memory_counts_the_whole_tree(probe):
    assert probe("touch-in-children", 30, 4, memory_bytes=64 * MIB).out_of_memory


def test_the_judges_own_size_is_not_the_runs(probe):
    ballast = bytearray(b"x") * (200 * MIB)
    assert probe("exit", 0, memory_bytes=64 * MIB).memory_kb < 8 << 10
    del ballast


def test_input_and_output_are_not_the_programs_memory(probe, tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(100 * MIB)
    outcome = probe("cat", stdin=tmp_path / "big", memory_bytes=32 * MIB, output_bytes=100 * MIB)
    assert (outcome.exit_code, outcome.out_of_memory, len(outcome.stdout)) == (0, False, 100 * MIB)
    assert outcome.memory_kb < 8 << 10


def test_the_stack_is_as_large_as_memory_also_in_threads(probe):
    assert probe("recurse", 300_000).exit_code == 0


def test_a_program_may_ask_for_a_larger_stack(probe):
    assert probe("raise-stack", resource.getrlimit(resource.RLIMIT_STACK)[1]).exit_code == 0


@pytest.mark.parametrize("per_write", [7, 100_001])
@pytest.mark.parametrize("descriptor", [1, 2])
def test_output_is_capped_by_the_byte(probe, per_write, descriptor):
    assert probe("print", 100_000, per_write, descriptor, output_bytes=100_000).stopped is None
    assert probe("print", 100_001, per_write, descriptor, output_bytes=100_000).stopped == "output"


def test_a_flood_is_stopped_and_only_its_start_is_kept(probe):
    outcome = probe("print", 1 << 34, 4096, 1, output_bytes=MIB)
    assert (outcome.stopped, outcome.signal, len(outcome.stdout)) == ("output", signal.SIGKILL, MIB)
    assert len(probe("print", MIB, 4096, 2).stderr) == 64 << 10


def shell(sandbox, script, files=None, collect=(), **changes):
    command = Command(
        argv=("/bin/sh", "-c", script), limits=limits(**changes), files=files or {}, collect=collect
    )
    return sandbox.run(command)


@pytest.mark.parametrize(
    "script", ["sleep 100", "cat /dev/stderr", "kill -STOP $$", "while :; do sleep 0.3; done"]
)
def test_a_run_that_makes_no_progress_is_ended(sandbox, namespaces, script):
    assert shell(sandbox, script, idle_ms=300).stopped == "idle"


def test_a_run_that_works_is_not_idle(probe):
    assert probe("spin-in-children", 200, 2, idle_ms=150).exit_code == 0


@pytest.mark.parametrize(("extra", "stopped"), [("", None), ("1", "output")])
@pytest.mark.parametrize("where", ["", ">&2", ">new", ">>given"])
def test_one_cap_can_hold_for_all_that_a_run_writes(sandbox, where, extra, stopped):
    script = f"printf 123; printf 456 >&2; mkdir d; printf 789 >d/f; printf '0{extra}' {where}"
    outcome = shell(sandbox, script, {"given": b"x" * 99}, output_bytes=10, joint_output=True)
    assert outcome.stopped == stopped


@pytest.mark.parametrize("files", [{}, {"given": b"kept"}])
def test_a_run_can_be_kept_from_writing_files(sandbox, files):
    script = "echo >new || echo >/tmp/new || mkdir d || echo >given || rm given || cat given"
    assert shell(sandbox, script, files, writable=False).stdout == files.get("given", b"")
    assert shell(sandbox, "echo >new", files, writable=False).exit_code != 0
    assert shell(sandbox, "echo >new", files).exit_code == 0


@pytest.mark.parametrize("writable", [True, False])
def test_shared_memory_is_there_and_is_the_runs_own(sandbox, namespaces, writable):
    for _ in range(2):
        assert (
            shell(sandbox, "ls /dev/shm/; echo a >/dev/shm/s; cat /dev/shm/s", writable=writable).stdout
            == b"a\n"
        )


def test_the_folders_of_given_files_are_not_the_runs_allowance(sandbox, namespaces):
    files = {f"{index}/{'a/' * 100}b": b"" for index in range(201)}
    assert shell(sandbox, "echo >new", files).exit_code == 0


@pytest.mark.parametrize(
    "script",
    [
        f"for i in 1 2 3 4 5 6; do mkdir n; mv d n/{'a' * 250}; mv n d; done; mkdir -p d/d; echo >d/d/f",
        "mkdir d; echo >d/f; chmod 0 d/f d .",
        "echo >\"$(printf 'a\\377\\nb')\"",
        "truncate -s 60M a; ln a b; ln a c",
        "for i in $(seq 80); do (true &); done",
    ],
    ids=["deep", "closed", "odd-name", "holes", "orphans"],
)
def test_nothing_that_a_run_leaves_is_a_fault_of_the_judge(sandbox, script):
    assert not shell(sandbox, script, collect=(".",), joint_output=True).starved
    assert shell(sandbox, "true").exit_code == 0


def test_a_memory_limit_above_the_machines_still_lets_threads_start(probe):
    assert probe("recurse", 10, memory_bytes=1 << 42).exit_code == 0


def test_one_large_write_is_not_cut_short(probe):
    outcome = probe("write-once", 40 * MIB, memory_bytes=50 * MIB, output_bytes=40 * MIB)
    assert (outcome.exit_code, outcome.out_of_memory, len(outcome.stdout)) == (0, False, 40 * MIB)


def test_stdout_can_be_opened_again_by_name(sandbox):
    assert shell(sandbox, "echo a; echo b >/dev/stdout; echo c").stdout == b"a\nb\nc\n"
