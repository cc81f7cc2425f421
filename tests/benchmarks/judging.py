"""What judging adds to the sandbox's own cost, and how steady its time verdicts are under load.

python -m tests.benchmarks.judging [REPEATS]
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from judged.folders import cache_folder, work_folder
from judged.judging.engine import Engine
from judged.languages import detect
from judged.sandbox import MIB, Limits, Sandbox
from tests.judging.making import BURN, ECHO, Maker

TESTS = 2000
LIMIT_MS = 100


def judge_run(folder, source):
    """The best of three: seconds of wall time, seconds of the judge's own CPU, and its peak MiB."""
    report = "import atexit, resource, sys; from judge.main import main\n"
    report += "atexit.register(lambda: print(*resource.getrusage(0)[:3], file=sys.stderr)); main()"
    figures = []
    for _ in range(3):
        start = time.perf_counter()
        command = [sys.executable, "-c", report, "run", folder, source, "--jobs", "1"]
        user, system, peak_kb = map(
            float, subprocess.run(command, capture_output=True, check=True).stderr.split()
        )
        figures.append((time.perf_counter() - start, user + system, peak_kb / 1024))
    return [min(column) for column in zip(*figures, strict=True)]


def bare_run(given):
    """Seconds of wall time and of the caller's CPU for one `Sandbox.run` of the same program."""
    with Sandbox(1) as sandbox:
        program = Engine(sandbox, cache_folder()).builder.build(ECHO, detect(ECHO))
        command = program.command(Limits(cpu_ms=2200, wall_ms=6000, memory_bytes=256 * MIB))
        figures = []
        for _ in range(3):
            wall, cpu = time.perf_counter(), time.process_time()
            for _ in range(TESTS):
                sandbox.run(command, given)
            figures.append(((time.perf_counter() - wall) / TESTS, (time.process_time() - cpu) / TESTS))
    return [min(column) for column in zip(*figures, strict=True)]


def overhead(work):
    source = work / "echo.c"
    source.write_bytes(ECHO.files["main.c"])
    for count in (1, TESTS + 1):
        (work / str(count)).mkdir()
        for number in range(count):
            for extension in ("in", "ans"):
                Path(work, str(count), f"{number}.{extension}").write_text(f"{number}\n")
    one, many = judge_run(work / "1", source), judge_run(work / str(TESTS + 1), source)
    wall, cpu = ((many[i] - one[i]) / TESTS * 1000 for i in (0, 1))
    bare_wall, bare_cpu = (seconds * 1000 for seconds in bare_run(work / "1/0.in"))
    print(f"judge run, one test, build cached: {one[0] * 1000:.0f} ms")
    print(f"one more test: {wall:.2f} ms (a bare sandbox run: {bare_wall:.2f} ms)")
    print(f"CPU that loading, checking and showing it adds: {cpu - bare_cpu:.2f} ms (target: under 0.2)")
    print(f"peak memory: {one[2]:.0f} MiB with one test, {many[2]:.0f} MiB with {TESTS + 1}")


def steadiness(work, repeats):
    make = Maker(work)
    spin = [sys.executable, "-c", "import time\nwhile time.process_time() < 600: pass"]
    spinners = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
    try:
        with Sandbox() as sandbox:
            engine = Engine(sandbox, cache_folder())
            for percent, target in ((80, repeats), (130, 0)):
                test = make.test("1", str(LIMIT_MS * percent // 100))
                problem = make.problem(test, limits={"time_ms": LIMIT_MS})
                accepted = sum(engine.judge(problem, BURN).verdict == "AC" for _ in range(repeats))
                print(f"all cores busy, {percent}% of the limit: {accepted}/{repeats} AC (target: {target})")
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


if __name__ == "__main__":
    with work_folder() as work:
        overhead(work)
        steadiness(work, int(sys.argv[1]) if sys.argv[1:] else 200)
