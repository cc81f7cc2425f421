"""What is particular to gVisor. `make test-levels` also repeats the other sandbox tests under it."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from judged.errors import JudgeError
from judged.sandbox import MIB, Cancel, Cancelled, Command, Sandbox
from tests.sandbox.conftest import limits
from tests.sandbox.test_lifecycle import folders_of, until


@pytest.fixture(scope="module")
def usable(sandbox):
    if not shutil.which("runsc") or sandbox.missing:
        pytest.skip("needs runsc and the full sandbox")


@pytest.fixture(scope="module")
def gvisor(usable):
    with Sandbox(jobs=1, backend="gvisor") as gvisor:
        yield gvisor


def shell(script, **changes):
    return Command(argv=("/bin/sh", "-c", script), limits=limits(**changes))


def kernels(ancestor):
    found = set()
    for process in ancestor.children(recursive=True):
        with suppress(psutil.Error):
            found |= {process} if process.cmdline()[:1] == ["runsc-sandbox"] else set()
    return found


def test_a_command_sees_another_kernel_and_a_fresh_one_each_time(gvisor):
    assert gvisor.level.startswith("Sandbox: full (gVisor, ")
    command = shell("uname -r; echo $$; cat /dev/shm/a a; echo left | tee /dev/shm/a >/tmp/a; cat a")
    first, second = gvisor.run(command).stdout, gvisor.run(command).stdout
    assert first == second
    assert first.split()[1:] == [b"2", b"left"]
    assert first.split()[0].decode() != os.uname().release


def test_words_reach_the_command_as_they_are(gvisor):
    words = ("a b", "'\"; echo $HOME `x`", "\n", "é", "")
    outcome = gvisor.run(Command(argv=("/usr/bin/printf", "%s|", *words), limits=limits()))
    assert outcome.stdout.decode() == "|".join(words) + "|"


def test_an_exit_code_is_told_from_a_signal(gvisor):
    assert gvisor.run(shell("exit 139")).exit_code == 139
    assert gvisor.run(shell("kill -SEGV $$")).signal == signal.SIGSEGV


@pytest.mark.parametrize("script", ["kill -9 1", "yes >/proc/1/fd/1", "yes >/proc/1/fd/2", "kill -STOP 1"])
def test_an_attack_on_the_shell_that_started_it_is_no_fault_of_the_judge(gvisor, script):
    assert not gvisor.run(shell(script, cpu_ms=300, wall_ms=1000)).out_of_memory
    assert gvisor.run(shell("exit 3")).exit_code == 3


@pytest.mark.parametrize("mib", [64, 256])
def test_gvisors_own_memory_is_not_the_programs(gvisor, probe, mib):
    within = gvisor.run(probe.command("touch", mib * 9 // 10, memory_bytes=mib * MIB))
    assert (within.exit_code, within.out_of_memory) == (0, False)
    assert mib * 0.8 < within.memory_kb / 1024 <= mib
    assert gvisor.run(probe.command("touch", mib * 11 // 10, memory_bytes=mib * MIB)).out_of_memory


def test_gvisors_start_is_not_the_programs_time(gvisor, probe):
    assert min(gvisor.run(probe.command("exit", 0)).cpu_ms for _ in range(3)) < 50  # booting takes twice that


def test_cancelling_ends_a_run_and_spares_the_next(gvisor):
    with ThreadPoolExecutor() as threads:
        run = threads.submit(gvisor.run, shell("sleep 100"), b"", cancel := Cancel())
        until(run.running)
        cancel.set()
        with pytest.raises(Cancelled):
            run.result()
    assert gvisor.run(shell("exit 3")).exit_code == 3


def test_the_next_sandbox_waits_ready_and_none_is_left(usable):
    others, folders = set(psutil.Process().children()), set(folders_of(os.getpid()))
    with Sandbox(jobs=1, backend="gvisor") as sandbox:
        (launcher,) = set(psutil.Process().children()) - others
        sandbox.run(shell("true"))
        spares = until(lambda: len(found := kernels(launcher)) == 2 and found)  # the other is the trial's
        for spare in spares:
            until(lambda spare=spare: spare.uids().real != 0 and spare.children())
            assert len(spare.cpu_affinity()) == 1
        sandbox.run(shell("true"))
        assert len(spares & kernels(launcher)) == 1
        folders = set(folders_of(os.getpid())) - folders
    assert not any(spare.is_running() for spare in spares)
    assert folders
    assert not any(map(Path.exists, folders))


def test_a_spare_that_was_killed_costs_no_run(gvisor):
    gvisor.run(shell("true"))
    for kernel in until(lambda: kernels(psutil.Process())):
        kernel.kill()
    assert gvisor.run(shell("exit 3")).exit_code == 3


def test_a_gvisor_that_cannot_start_is_an_error_and_no_weaker_sandbox(usable, tmp_path, monkeypatch):
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(JudgeError, match="runsc is not on PATH"):
        Sandbox(backend="gvisor")
    monkeypatch.setenv("PATH", f"{tmp_path}:{path}")
    (tmp_path / "runsc").write_text("#!/bin/sh\necho no such platform >&2; exit 1")
    (tmp_path / "runsc").chmod(0o755)
    with pytest.raises(JudgeError, match=r"gVisor cannot start.*no such platform"), Sandbox(backend="gvisor"):
        pass


@pytest.mark.parametrize(
    "words",
    [
        "run problems/guess problems/guess/submissions/accepted/halve.c --samples",
        "check problems/sum --only statement",
    ],
)
def test_a_command_takes_it_and_its_report_names_it(usable, words):
    judge = [Path(sys.executable).with_name("judge"), *words.split(), "--sandbox", "gVisor", "--json"]
    report = json.loads(subprocess.check_output(judge, cwd=Path(__file__).parents[2]))
    assert "gVisor" in report["sandbox"]
