"""How long a package takes to load, and to hash, in CPU time of a fresh process as `judge run` would."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TIMED = """
import sys, time
from pathlib import Path
import msgspec, judged.folders
start = time.process_time()
from judged.packages import digest, load, map_files
problem = load(Path(sys.argv[1]), Path(sys.argv[2])).problem
loaded = time.process_time()
map_files(problem, lambda file: digest(file) and file)
print(loaded - start, time.process_time() - loaded)
"""
SHAPES = {  # tests, bytes in each input, and how many groups share them by symlink
    "10 small tests": (10, 100, 1),
    "2,000 small tests": (2000, 100, 1),
    "2,000 tests, 1,500 of them links": (500, 100, 4),
    "200 MB in 100 tests of one size": (100, 2_000_000, 1),
}


def make(folder, tests, size, groups):
    for group in range(groups):
        (folder / f"data/secret/g{group}").mkdir(parents=True)
        for name in (f"{number:04}.{end}" for number in range(tests) for end in ("in", "ans")):
            path = folder / f"data/secret/g{group}/{name}"
            if group:
                path.symlink_to(f"../g0/{name}")
            else:
                path.write_text(f"{name}\n" + "123456789\n" * (size // 10 if name.endswith("in") else 1))
    (folder / "problem.yaml").write_text("name: Sum\n")


def main():
    print(f"{'package':34} {'load':>9} {'first hash':>11} {'hash again':>11}   (target: load in tens of ms)")
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as top:
            make(Path(top, "p"), *shape)
            time.sleep(0.1)  # the hash of a file that was written this instant is not kept
            command = [sys.executable, "-c", TIMED, f"{top}/p", top]
            environment = os.environ | {"XDG_CACHE_HOME": top, "PYTHONPYCACHEPREFIX": top}
            environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed judge has its bytecode
            runs = [subprocess.check_output(command, env=environment).split() for _ in range(7)]
        loads, hashes = ([float(text) * 1000 for text in column] for column in zip(*runs, strict=True))
        load, again = statistics.median(loads), statistics.median(hashes[1:])
        print(f"{name:34} {load:6.0f} ms {hashes[0]:8.0f} ms {again:8.0f} ms")


if __name__ == "__main__":
    main()
