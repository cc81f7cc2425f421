"""What gVisor costs: the wait for a sandbox beside a plain `runsc run`, and programs beside native."""

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from judged.sandbox import MIB, PROGRAM, Command, Limits, Sandbox
from tests.benchmarks.sandbox import compile_static, seconds

CALLS = 50_000
SOURCES = {
    "nothing": "int main(void) {}",
    "loop": "int main(void) { for (volatile long i = 0; i < 1000000000; i++) {} }",
    "calls": f'int main(void) {{ for (int i = 0; i < {CALLS}; i++) write(1, "1\\n", 2); }}',
    "pages": "char a[200 << 20]; int main(void) { for (int i = 0; i < sizeof a; i += 4096) a[i] = 1; }",
}
LIMITS = Limits(cpu_ms=60_000, wall_ms=120_000, memory_bytes=256 * MIB)
ROUNDS = 15


def command(folder, name):
    return Command(argv=(f"{PROGRAM}/{name}",), limits=LIMITS, program=str(folder))


def plain_run(program):
    folder = program.with_name("bundle")
    shutil.copytree(program, folder, dirs_exist_ok=True)
    config = {
        "ociVersion": "1.0.2",
        "root": {"path": str(folder), "readonly": True},
        "process": {"args": ["/nothing"], "cwd": "/", "user": {"uid": 0, "gid": 0}},
    }
    (folder / "config.json").write_text(json.dumps(config))
    flags = [f"--root={folder}/state", "--network=none", "--ignore-cgroups"]
    return seconds([shutil.which("runsc"), *flags, "run", f"--bundle={folder}", "judge-benchmark"])


def whole_run(sandbox, command, pause):
    time.sleep(pause)  # the test before, during which the spare core boots the next sandbox
    start = time.perf_counter()
    assert sandbox.run(command).exit_code == 0
    return time.perf_counter() - start


def wait_for_a_sandbox(gvisor, folder):
    nothing = command(folder, "nothing")
    rounds = [(plain_run(folder), whole_run(gvisor, nothing, 0.3)) for _ in range(ROUNDS)]
    plain, ahead = map(statistics.median, zip(*rounds, strict=True))
    in_a_row = statistics.median(whole_run(gvisor, nothing, 0) for _ in range(ROUNDS))
    verdict = "met" if ahead <= plain / 2 else "MISSED"
    print(f"An empty program, from request to result; a plain `runsc run` takes {plain * 1000:.0f} ms")
    print(f"  booted ahead    {ahead * 1000:4.0f} ms, {ahead / plain:.2f} of that (target 0.5: {verdict})")
    print(f"  back to back    {in_a_row * 1000:4.0f} ms, {in_a_row / plain:.2f} of that")


def billed(native, gvisor, folders):
    titles = {
        "nothing": "a program that does nothing",
        "loop": "a CPU-bound loop",
        "calls": f"{CALLS:,} unbuffered writes",
        "pages": "touching 200 MiB",
    }
    print("CPU time billed, native and under gVisor")
    for name, title in titles.items():
        runs = [[box.run(command(folders[name], name)).cpu_ms for box in (native, gvisor)] for _ in range(3)]
        ours, theirs = map(min, zip(*runs, strict=True))
        verdict = f" (target 1.1: {'met' if theirs <= 1.1 * ours else 'MISSED'})" if name == "loop" else ""
        print(f"  {title:28} {ours:7.1f} ms {theirs:7.1f} ms   {theirs / ours:.2f} times{verdict}")


def main():
    if not shutil.which("runsc"):
        print("Skipping gVisor: runsc is not on PATH.")
        return
    print(subprocess.check_output(["runsc", "--version"], text=True).splitlines()[0])
    with tempfile.TemporaryDirectory() as path, Sandbox(1) as native, Sandbox(1, backend="gvisor") as gvisor:
        folders = {name: Path(path, name) for name in SOURCES}
        for name, source in SOURCES.items():
            folders[name].mkdir()
            compile_static(folders[name], name, source.encode(), "-O0")
        wait_for_a_sandbox(gvisor, folders["nothing"])
        billed(native, gvisor, folders)


if __name__ == "__main__":
    main()
