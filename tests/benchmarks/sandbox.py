"""One more trivial test through `judge run`, beside one run of each peer; and how late a kill comes."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from judged.sandbox import MIB, PROGRAM, Command, Limits, Sandbox
from tests.benchmarks import JUDGE

SUM = b'#include <stdio.h>\nint main(void) { int a, b; scanf("%d %d", &a, &b); printf("%d\\n", a + b); }\n'
LOOP = b"int main(void) { for (;;) {} }\n"
FEW, MANY, ROUNDS, PEER_RUNS = 10, 510, 7, 200


def seconds(*commands, repeats=1, stdin=os.devnull):
    """The mean time of running the commands in turn, started as cheaply as Python can."""
    actions = [(os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0)]
    actions += [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    start = time.perf_counter()
    for command in commands * repeats:
        status = os.waitpid(os.posix_spawn(command[0], command, os.environ, file_actions=actions), 0)[1]
        assert status == 0, command
    return (time.perf_counter() - start) / repeats


def write_problem(folder, tests):
    folder.mkdir()
    for number in range(tests):
        (folder / f"{number}.in").write_text(f"{number} 1\n")
        (folder / f"{number}.out").write_text(f"{number + 1}\n")
    return folder


def peers(folder):
    """Name, target ratio and the commands of one run."""
    if bwrap := shutil.which("bwrap"):
        yield "bwrap --unshare-all", 0.7, [[bwrap, "--unshare-all", "--ro-bind", folder, "/box", "/box/sum"]]
    else:
        print("Skipping bubblewrap: bwrap is not on PATH.")
    if isolate := shutil.which("isolate"):
        run = [
            "--run",
            "--cg-mem=262144",
            "--time=2",
            "--wall-time=6",
            f"--dir=/judged={folder}",
            "/judged/sum",
        ]
        steps = [[isolate, "--cg", *step] for step in (["--init"], run, ["--cleanup"])]
        yield "isolate --cg init, run, cleanup", 0.5, steps
    else:
        print("Skipping isolate: it is not on PATH.")


def cost_per_test(folder):
    few, many = (write_problem(folder / str(count), count) for count in (FEW, MANY))
    judge_few, judge_many = ([JUDGE, "run", "--jobs", "1", tests, folder / "sum.c"] for tests in (few, many))
    seconds(judge_few)
    rivals = [("no sandbox", None, [[folder / "sum"]]), *peers(folder)]
    ours, theirs = [], {name: [] for name, _, _ in rivals}
    for _ in range(ROUNDS):
        ours.append((seconds(judge_many) - seconds(judge_few)) / (MANY - FEW))
        for name, _, commands in rivals:
            theirs[name].append(seconds(*commands, repeats=PEER_RUNS, stdin=few / "1.in"))
    cost = statistics.median(ours)
    print(f"One more trivial test through `judge run --jobs 1`: {cost * 1000:.2f} ms")
    for name, target, _ in rivals:
        peer = statistics.median(theirs[name])
        verdict = f" (target {target}: {'met' if cost <= target * peer else 'MISSED'})" if target else ""
        print(f"  {name:32} {peer * 1000:5.2f} ms   ours is {cost / peer:.2f} times{verdict}")


def kill_delay(folder):
    limits = Limits(cpu_ms=220, wall_ms=2000, memory_bytes=64 * MIB)
    with Sandbox(jobs=1) as sandbox:
        print(sandbox.level)
        command = Command(argv=(f"{PROGRAM}/loop",), limits=limits, program=str(folder))
        late = sorted(sandbox.run(command).cpu_ms - limits.cpu_ms for _ in range(30))
    verdict = "met" if late[-1] <= 20 else "MISSED"
    print(f"A loop is killed {late[15]:.1f} ms late, at worst {late[-1]:.1f} ms (target 20: {verdict})")


def other_roots(folder):
    """One more test through the daemon's sandbox: on the host's files, on copies of them, and in an image."""
    (image := folder / "image").mkdir()
    for name in ("usr/lib", "etc", "var", "opt"):
        (image / name).mkdir(parents=True)
    (program := folder / "program").mkdir()
    shutil.copy(folder / "sum", program)
    limits = Limits(cpu_ms=1000, wall_ms=3000, memory_bytes=256 * MIB)
    shown = Command(argv=(f"{PROGRAM}/sum",), limits=limits, program=str(program))
    kinds = {
        "a sample": shown,
        "a secret test": replace(shown, secret=True),
        "a sample in an image": replace(shown, root=str(image)),
        "a secret test in an image": replace(shown, root=str(image), secret=True),
    }
    times = {name: [] for name in kinds}
    with Sandbox(jobs=1, full=True) as sandbox:
        for _ in range(MANY):
            for name, command in kinds.items():
                start = time.perf_counter()
                assert sandbox.run(command, b"1 2").stdout == b"3\n"
                times[name].append(time.perf_counter() - start)
    print("One more run in the daemon's sandbox")
    base = statistics.median(times["a sample"])
    for name, cost in zip(times, map(statistics.median, times.values()), strict=True):
        verdict = "met" if cost <= 1.1 * base else "MISSED"
        print(f"  {name:32} {cost * 1000:5.2f} ms   {cost / base:.2f} times (target 1.1: {verdict})")


def compile_static(folder, name, source, *flags):
    gcc = ["gcc", "-w", "-O2", "-static", *flags, "-x", "c", "-", "-o", name]
    subprocess.run(gcc, input=source, cwd=folder, check=True)


def main():
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        folder.chmod(0o755)
        for name, source in ("sum", SUM), ("loop", LOOP):
            (folder / f"{name}.c").write_bytes(source)
            compile_static(folder, name, source)
        kill_delay(folder)
        cost_per_test(folder)
        if os.geteuid() == 0:
            other_roots(folder)


if __name__ == "__main__":
    main()
