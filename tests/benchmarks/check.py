"""`judge check` beside `verifyproblem -j` and `bt run`, on the packages below the given folders.

python -m tests.benchmarks.check FOLDER...

Each tool gets its own copy, all cores, the same time limit and an empty cache, and checks only the solutions.
The copies keep those that every tool can build: C, C++, Java and Python 3, in the standard folders.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from judged.folders import work_folder
from judged.packages.discovery import locate
from judged.sandbox import default_jobs

JUDGE = [sys.executable, "-c", "from judge.main import main; main()", "check", "--only", "submissions"]
FOLDERS = ("accepted", "wrong_answer", "time_limit_exceeded", "run_time_error")
SUFFIXES = (".c", ".cc", ".cpp", ".java", ".py")
JOBS = default_jobs()
# problemtools' own line asks for Java 21, and with an older JDK it would skip every Java solution.
PEER_JAVA = "java: {compile: 'javac -encoding UTF-8 -sourcepath {path} -d {path} {files}'}\n"


def timed(command, folder, **environment):
    """Seconds of wall time, and what it printed."""
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    return time.perf_counter() - start, done.stdout


def copied(package, parent):
    """Links within the package stay links, since that is how problemtools knows a test that groups share."""
    copy = shutil.copytree(package, parent / package.absolute().name, copy_function=shutil.copyfile)
    for link in filter(Path.is_symlink, package.rglob("*")):
        if link.is_file() and link.resolve().is_relative_to(package.resolve()):
            (twin := copy / link.relative_to(package)).unlink()
            twin.symlink_to(os.readlink(link))
    return copy


def prepared(package, work):
    """A copy with only the common solutions, their names, and the time limit that it now states."""
    copy = copied(package, work / "common")
    for path in copy.glob("submissions/*/*"):
        if path.parent.name not in FOLDERS or path.suffix not in SUFFIXES:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    [report] = json.loads(timed([*JUDGE, "--json"], copy)[1])["packages"]
    names = []
    for solution in report["submissions"]:
        if solution["verdict"] in (None, "CE"):
            (copy / solution["path"]).unlink()
        else:
            names.append(Path(solution["name"]).name)
    return copy, names, (report["time_limit_ms"] or 1000) / 1000


def judge(copy, limit, work):
    """With nothing cached; then with only the toolchains' precompiled headers; then with everything."""
    copy = copied(copy, work / "judge")
    (copy / ".timelimit").write_text(f"{limit}\n")
    cold, _ = timed(JUDGE, copy, XDG_CACHE_HOME=work / "cache")
    second, _ = timed(JUDGE, copy, XDG_CACHE_HOME=work / "cache")
    return cold, timed([*JUDGE, "--no-cache"], copy)[0], second


def verifyproblem(copy, limit, work):
    copy = copied(copy, work / "problemtools")
    whole = int(limit) if limit.is_integer() else limit
    (work / "config/problemtools").mkdir(parents=True)
    (work / "config/problemtools/languages.yaml").write_text(PEER_JAVA)
    command = ["verifyproblem", copy, "-p", "submissions", f"-j{JOBS}", "-t", whole]
    took, said = timed(command, work, XDG_CONFIG_HOME=work / "config")
    return took, "" if "Compile error for" in said else said


def bt(copy, limit, work):
    copy = copied(copy, work / "bapctools")
    (work / "upgrade").mkdir()
    timed(["bt", "upgrade"], copy, TMPDIR=work / "upgrade")
    (work / "run").mkdir()
    return timed(["bt", "run", "-B", "-G", f"-j{JOBS}", "-t", limit], copy, TMPDIR=work / "run")


def main(folders):
    peers = [peer for peer in (verifyproblem, bt) if shutil.which(peer.__name__)]
    for peer in {verifyproblem, bt} - set(peers):
        print(f"skipped: {peer.__name__} is not on PATH")
    headings = [
        "judge",
        "--no-cache",
        "second",
        *(peer.__name__ for peer in peers),
        *["speed-up"] * len(peers),
    ]
    print(f"{f'seconds, on {JOBS} cores':30}" + "".join(f"{heading:>14}" for heading in headings))
    ratios, seconds, long_ones = defaultdict(list), [], 0
    for package in locate(map(Path, folders)):
        with work_folder() as work:
            copy, names, limit = prepared(package, work)
            if not names:
                continue
            cold, ready, second = judge(copy, limit, work)
            results = [peer(copy, limit, work) for peer in peers]
        # A peer that gave up on the package, or on a solution, has no time to compare with.
        theirs = [took if all(name in said for name in names) else None for took, said in results]
        cells = [f"{took:.2f}" if took else "failed" for took in (cold, ready, second, *theirs)]
        cells += [f"{took / cold:.2f}x" if took else "-" for took in theirs]
        print(f"{package.absolute().name:30}" + "".join(f"{cell:>14}" for cell in cells), flush=True)
        seconds.append(second)
        for peer, took in zip(peers, theirs, strict=True):
            if took:
                ratios[peer, "nothing cached"].append(took / cold)
                ratios[peer, "--no-cache"].append(took / ready)
                long_ones += peer is verifyproblem and took > 60
    for (peer, cache), found in ratios.items():
        print(
            f"against {peer.__name__}, {cache}: {geometric_mean(found):.2f}x by geometric mean "
            f"(target: {3 if peer is verifyproblem else 2}), {min(found):.2f}x at worst (target: 1)"
        )
    if verifyproblem in peers:
        print(f"packages that take verifyproblem over a minute: {long_ones} (target: 3)")
    if seconds:
        print(f"slowest second check: {max(seconds):.2f} s (target: under 1)")


if __name__ == "__main__":
    if sys.argv[1:]:
        main(sys.argv[1:])
    else:
        print("skipped: name a folder of ICPC packages")
