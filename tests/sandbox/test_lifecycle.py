import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from judged.errors import JudgeError
from judged.sandbox import MIB, Cancel, Cancelled, Sandbox, delegation, machine, pool
from judged.sandbox.machine import claim
from tests.processes import gone
from tests.sandbox.test_containment import tagged

JUDGE = """
import signal, sys
from judged.sandbox import *
with Sandbox(jobs=1) as sandbox:
    limits = Limits(cpu_ms=60_000, wall_ms=60_000, memory_bytes=64 * MIB)
    sandbox.run(Command(argv=(PROGRAM + "/probe", "wait", input()), limits=limits, program=sys.argv[1]))
"""


def until(condition):
    deadline = time.monotonic() + 100
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def running(tag):
    """The two processes of `probe wait`."""
    return until(lambda: len(found := tagged(tag)) == 2 and found)


def start_judge(probe, holder):
    """Another process with a run under way. Returns it and the run's tag."""
    judge = subprocess.Popen(
        [sys.executable, "-c", JUDGE, probe.folder], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    holder.callback(judge.wait)
    holder.callback(judge.send_signal, signal.SIGINT)
    with judge.stdin:
        judge.stdin.write((tag := str(uuid.uuid4())).encode())
    running(tag)
    return judge, tag


def folders_of(pid):
    """The cgroups and temporary folders that a judge process holds."""
    held = (Path(os.path.realpath(link)) for link in Path(f"/proc/{pid}/fd").iterdir())
    return [path for path in held if path.name.startswith("judge-work-")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_judge(probe, sandbox, number):
    mounts = Path("/proc/self/mountinfo").read_text()
    with ExitStack() as holder:
        judge, tag = start_judge(probe, holder)
        folders, family = folders_of(judge.pid), psutil.Process(judge.pid).children(recursive=True)
        assert folders or set(sandbox.missing) - {"uids"} == {"cgroup"}
        judge.send_signal(number)
        judge.wait()
    if number == signal.SIGKILL:
        until(lambda: all(map(gone, family)))
        with Sandbox(jobs=1) as next_start:
            assert next_start.level
    else:
        assert not [process for process in family if process.is_running()]
    assert not tagged(tag)
    assert not [folder for folder in folders if folder.exists()]
    assert Path("/proc/self/mountinfo").read_text() == mounts


def test_a_killed_launcher_takes_its_run_along_and_is_replaced(probe, namespaces):
    tag = str(uuid.uuid4())
    with ThreadPoolExecutor() as threads:
        run = threads.submit(probe, "wait", tag)
        next(parent for parent in running(tag)[0].parents() if tag not in parent.cmdline()).kill()
        with pytest.raises(JudgeError, match="launcher died"):
            run.result()
    until(lambda: not tagged(tag))
    assert probe("exit", 0).exit_code == 0


def test_a_launcher_that_was_killed_while_idle_costs_no_run(probe):
    others = psutil.Process().children()
    with Sandbox(jobs=1) as sandbox:
        sandbox.run(probe.command("exit", 0))
        (launcher,) = set(psutil.Process().children()) - set(others)
        launcher.kill()
        until(lambda: launcher.status() == "zombie")
        assert sandbox.run(probe.command("exit", 3)).exit_code == 3


def test_closing_cancels_runs_and_starts_no_more(probe):
    tag = str(uuid.uuid4())
    with ThreadPoolExecutor() as threads:
        with Sandbox(jobs=1) as sandbox:
            run = threads.submit(sandbox.run, probe.command("wait", tag))
            running(tag)
        with pytest.raises(Cancelled):
            run.result()
    assert not tagged(tag)
    with Sandbox(jobs=1) as unused:
        pass
    with pytest.raises(Cancelled):
        unused.run(probe.command("exit", 0))


def test_launchers_start_before_they_are_needed():
    others = set(psutil.Process().children())
    with Sandbox(jobs=2):
        assert len(set(psutil.Process().children()) - others) == 2


def test_a_python_built_for_an_old_libc_will_do():
    """Those of uv and conda lack these names. The launcher's own `os` is out of a test's reach."""
    sources = " ".join(path.read_text() for path in Path(pool.__file__).parent.rglob("*.py"))
    assert not re.findall(r"\bos\.(?:memfd_create|pidfd_open|MFD_)|\bfcntl\.F_", sources)


def test_a_cache_that_cannot_be_made_names_the_fix(monkeypatch, marker):
    monkeypatch.setenv("XDG_CACHE_HOME", str(marker))
    with pytest.raises(JudgeError, match="set XDG_CACHE_HOME"):
        Sandbox()


def test_two_judges_share_no_cgroup_and_no_uid(probe, sandbox):
    with ExitStack() as holder:
        one, other = (running(start_judge(probe, holder)[1])[0] for _ in range(2))
        if "cgroup" not in sandbox.missing:
            assert len({Path(f"/proc/{run.pid}/cgroup").read_text() for run in (one, other)}) == 2
        if not {"uids", "namespaces"} & set(sandbox.missing):
            assert len({one.uids().real, other.uids().real, os.getuid()}) == 3


def test_a_run_may_not_swap(probe, sandbox):
    if "cgroup" in sandbox.missing:
        pytest.skip("needs a cgroup")
    with ExitStack() as holder:
        folders = folders_of(start_judge(probe, holder)[0].pid)
        files = [
            f for name in ("swappiness", "swap.max") for g in folders for f in g.glob(f"*/memory.{name}")
        ]
        if not files:
            pytest.skip("the kernel has no swap")
        assert [file.read_text() for file in files] == ["0\n"]


def test_a_taken_core_is_shared_only_when_none_is_free():
    cpus = os.sched_getaffinity(0)
    with ExitStack() as holder:
        free = [cpu for cpu in cpus if _is_free(cpu)]
        claimed = [machine.claim_core(min(cpus), holder) for _ in cpus]
        assert set(free) <= set(claimed) or not any(map(_is_free, cpus))
        assert machine.claim_core(max(cpus), holder) in cpus


def _is_free(cpu):
    with ExitStack() as holder:
        return machine.claim("core", [cpu], holder) is not None


def test_runs_stay_within_the_judges_affinity():
    cpu = min(os.sched_getaffinity(0))
    script = "from judged.sandbox.machine import *; print(default_jobs(), nth_core(1))"
    shown = subprocess.check_output(["taskset", "-c", str(cpu), sys.executable, "-c", script])
    assert shown.split() == [b"1", str(cpu).encode()]


def test_runs_that_memory_cannot_hold_together_take_turns_unless_they_need_little(probe, monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 1024 * MIB)  # so a try gets 256
    monkeypatch.setattr(machine, "claim", lambda kind, *rest: claim(f"{kind}-{os.getpid()}", *rest))
    size, cancel = 768 * MIB, Cancel()
    with ThreadPoolExecutor() as threads, ExitStack() as holder:
        machine.claim_memory(size, holder, cancel.check)
        assert probe("exit", 0, memory_bytes=size).exit_code == 0
        waiting = threads.submit(
            probe.sandbox.run, probe.command("touch", 400, memory_bytes=size), b"", cancel
        )
        assert probe("exit", 0, memory_bytes=16 * MIB).exit_code == 0
        time.sleep(1)
        assert not waiting.done() or os.cpu_count() == 1
        holder.close()
        assert (waiting.result().exit_code, waiting.result().out_of_memory) == (0, False)


def test_cancelling_ends_a_run_and_spares_the_next(probe):
    tag, cancel = str(uuid.uuid4()), Cancel()
    with ThreadPoolExecutor() as threads:
        run = threads.submit(probe.sandbox.run, probe.command("wait", tag), b"", cancel)
        running(tag)
        cancel.set()
        with pytest.raises(Cancelled):
            run.result()
    assert not tagged(tag)
    assert probe("exit", 5).exit_code == 5


def test_launchers_are_replaced_and_nothing_piles_up(probe, monkeypatch):
    def launchers():
        return {child.pid for child in psutil.Process().children()} - others

    monkeypatch.setattr(pool, "RUNS_PER_LAUNCHER", 20)
    others = {child.pid for child in psutil.Process().children()}
    descriptors = psutil.Process().num_fds()
    with Sandbox(jobs=1) as sandbox:
        sandbox.run(probe.command("exit", 0))
        first = launchers()
        for _ in range(25):
            sandbox.run(probe.command("exit", 0))
        assert len(first) == len(launchers()) == 1
        assert first != launchers()
    assert not launchers()
    assert psutil.Process().num_fds() == descriptors


@pytest.mark.parametrize(
    ("cgroup", "mounts", "expected"),
    [
        ("0::/a/b", [("/", "/cg", "cgroup2", "rw")], {"": "/cg/a/b"}),
        ("0::/box/a", [("/box", "/cg", "cgroup2", "ro")], {"": "/cg/a"}),
        ("0::/elsewhere", [("/box", "/cg", "cgroup2", "rw")], {}),
        (
            "2:cpu,cpuacct:/x\n0::/",
            [("/", "/cg/c", "cgroup", "rw,cpu,cpuacct")],
            {"cpu": "/cg/c/x", "cpuacct": "/cg/c/x"},
        ),
    ],
)
def test_own_cgroups_are_found_in_each_layout(cgroup, mounts, expected):
    with tempfile.TemporaryDirectory() as proc:
        Path(proc, "cgroup").write_text(cgroup)
        lines = (
            f"1 2 0:3 {root} {point} rw - {kind} none {options}" for root, point, kind, options in mounts
        )
        Path(proc, "mountinfo").write_text("\n".join(lines))
        assert {name: str(path) for name, path in delegation.own_groups(Path(proc)).items()} == expected


def test_a_cgroup_without_the_memory_controller_names_the_fix(tmp_path):
    (tmp_path / "cgroup.controllers").write_text("cpu pids")
    (tmp_path / "cgroup.subtree_control").touch()
    with pytest.raises(delegation.NoCgroup, match=r"lacks the memory.*Delegate=yes"):
        delegation._base(tmp_path)
