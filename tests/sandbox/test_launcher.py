"""How the launcher starts a process, tried directly, in both ways and on each Python that is installed."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from judged.errors import JudgeError
from judged.sandbox import Sandbox, slot

PYTHONS = [f"python3.{minor}" for minor in range(11, 15)]
BREAK_SHARING = "from launcher import spawn; spawn._clone = lambda *_: spawn.linux.libc.abort(); "
both_ways = pytest.mark.parametrize("way", ["", BREAK_SHARING], ids=["sharing", "forking"])


def python(script):
    """Runs a script beside the launcher's package, with `start` to start a program and wait for it."""
    preamble = f"""
import os, sys
sys.path.append({str(Path(slot.__file__).parent)!r})
from launcher import linux, spawn
def start(*argv, prepare=lambda: None, flags=0, built=False):
    pid = spawn.spawn(prepare, list(argv), {{"WORD": "given"}}, flags, built, None)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
"""
    return subprocess.run(
        [sys.executable, "-I", "-S", "-c", preamble + script], capture_output=True, text=True
    )


def boot_with(monkeypatch, statements):
    monkeypatch.setattr(slot, "_BOOT", slot._BOOT.replace("from launcher", f"{statements}from launcher"))


def test_the_self_test_passes_where_python_allows_it():
    assert python("print(spawn.can_share_memory())").stdout == f"{sys.version_info[:3] != (3, 14, 0)}\n"


@pytest.mark.parametrize("fault", ["linux.libc.abort()", "linux.libc.pause()", "1 / 0"])
def test_a_self_test_that_crashes_hangs_or_raises_means_fork(fault):
    script = f"spawn._SELF_TEST_SECONDS = 1; spawn._clone = lambda *_: {fault}\n"
    done = python(script + "print(spawn.can_share_memory(), spawn.can_start_in_cgroup(), start('/bin/true'))")
    assert (done.stdout, done.stderr) == ("False False 0\n", "")


@both_ways
def test_the_child_prepares_and_then_becomes_the_program(way):
    argv = "/bin/sh", "-c", "pwd; echo $WORD $0; exit 3", "é"
    script = f"print(start(*{argv}, prepare=lambda: os.chdir('/usr')))"
    assert python(way + script + "; print(os.getcwd())").stdout == f"/usr\ngiven é\n3\n{os.getcwd()}\n"


@both_ways
def test_the_child_has_no_signal_blocked(way):
    script = "linux.block_signals(1 << 12); start('/bin/grep', 'SigBlk', '/proc/self/status')"
    assert python(way + script).stdout.split() == ["SigBlk:", "0" * 16]


@both_ways
@pytest.mark.parametrize(
    ("call", "cause"),
    [("'/absent'", "'/absent'"), ("'/bin/echo', 'ran', prepare=lambda: os.chdir('/gone')", "'/gone'")],
)
def test_a_failure_is_raised_in_the_launcher_and_leaves_no_child(way, call, cause):
    script = f"pass\ntry: start({call})\nexcept OSError as error: print(error)\nos.wait()"
    done = python(way + script)
    assert done.stdout.endswith(f"No such file or directory: {cause}\n")
    assert "ChildProcessError" in done.stderr


@pytest.mark.parametrize("stacks", ["_step_stacks", "_sleeper_stacks", "_first_stack,"])
def test_each_stack_ends_in_a_guard(stacks):
    script = f"""
import ctypes
for stack in spawn.{stacks}:
    for address in stack, stack - 1:
        if not (child := os.fork()):
            ctypes.memset(address, 1, 1)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    endings = python(script).stdout.split()
    assert (set(endings[::2]), set(endings[1::2])) == ({"0"}, {str(-signal.SIGSEGV)})


def test_a_child_that_dies_in_the_interpreter_ends_the_launcher_with_a_reason():
    done = python(
        "spawn.can_share_memory() or exit(70); start('/bin/true', prepare=linux.libc.abort); print(1)"
    )
    assert (done.returncode, done.stdout) == (70, "")


def test_the_sandbox_holds_with_a_plain_fork(probe, sandbox, marker, monkeypatch):
    boot_with(monkeypatch, BREAK_SHARING)
    with Sandbox(jobs=1) as forking:
        assert forking.level == sandbox.level
        assert forking.run(probe.command("cat"), b"ab").stdout == b"ab"
        assert forking.run(probe.command("read", marker)).exit_code == 1
        assert forking.run(probe.command("ptrace")).signal == signal.SIGSYS
        assert forking.run(probe.command("touch", 128, memory_bytes=64 << 20)).out_of_memory


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        ("import no_such_module; ", "No module named 'no_such_module'"),
        ("from launcher import main as m; m.run_alone = lambda *_: m.os.abort(); ", "Aborted|Segmentation"),
    ],
)
def test_a_launcher_that_dies_shows_its_own_error(monkeypatch, fault, shown):
    boot_with(monkeypatch, fault)
    with (
        pytest.raises(JudgeError, match=f"(?s)^the sandbox's launcher died.*({shown})") as error,
        Sandbox() as box,
    ):
        assert box.level
    assert "Docker" not in str(error.value)


@pytest.mark.parametrize("name", PYTHONS)
def test_the_launcher_works_on_each_python(probe, sandbox, monkeypatch, name):
    found = filter(None, (shutil.which(name, path=folder) for folder in os.get_exec_path()))
    path = next((path for path in found if "/shims/" not in path), None)
    if not path:
        pytest.skip(f"{name} is not installed")
    if "cgroup" in sandbox.missing:
        pytest.skip("sampling needs psutil, which is installed for one Python")
    monkeypatch.setattr(sys, "executable", path)
    with Sandbox(jobs=1) as other:
        assert other.level == sandbox.level
        assert other.run(probe.command("cat"), b"ab").stdout == b"ab"
        assert other.converse(probe.command("exit", 3), probe.command("exit", 42)).interactor.exit_code == 42
