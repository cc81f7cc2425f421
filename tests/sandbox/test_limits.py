import os
import resource
import signal
import subprocess

import pytest

from judged.errors import JudgeError
from judged.sandbox import MIB, PROGRAM, WORK, Command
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


@pytest.mark.parametrize("content", [b"no program", b"#!/absent\n"])
def test_a_built_program_that_cannot_be_loaded_is_its_own_fault(sandbox, open_folder, content):
    (open_folder / "main").write_bytes(content)
    (open_folder / "main").chmod(0o755)
    outcome = sandbox.run(Command(argv=(f"{PROGRAM}/main",), limits=limits(), program=str(open_folder)))
    assert outcome.exit_code == 127
    assert b"cannot be loaded" in outcome.stderr


def test_cpu_time_stops_a_loop(probe):
    outcome = probe("spin", 20_000, cpu_ms=200)
    assert outcome.stopped == "cpu"
    assert 200 < outcome.cpu_ms < 2000  # the backstop would come later


def test_cpu_time_counts_the_whole_tree(probe):
    assert probe("spin-in-children", 150, 8, cpu_ms=500).stopped == "cpu"


def test_the_wall_clock_stops_a_sleeper(probe):
    outcome = probe("sleep", 30_000, wall_ms=1500)
    assert (outcome.stopped, outcome.starved) == ("wall", False)


def test_a_run_that_never_gets_the_core_is_starved_not_slow(probe):
    spin = [probe.path, "spin", "20000"]
    hogs = [subprocess.Popen(spin, start_new_session=True) for _ in range(8 * len(os.sched_getaffinity(0)))]
    try:
        for index, hog in enumerate(hogs):
            os.sched_setaffinity(hog.pid, [sorted(os.sched_getaffinity(0))[index // 8]])
        outcome = probe("spin", 5000, wall_ms=100)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert (outcome.stopped, outcome.starved) == ("wall", True)


def test_a_run_cannot_pass_its_own_crowding_off_as_starvation(probe):
    outcome = probe("spin-in-children", 20_000, 10, wall_ms=1000)
    assert outcome.stopped == "wall"
    assert not outcome.starved or outcome.cpu_ms < outcome.wall_ms * 0.7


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
