"""`judge statement` beside problemtools' converters, and `judge export` put to the tools that should take it.

python -m tests.benchmarks.statements [FOLDER...]

It takes problems/sum, or the packages below the folders. problemtools needs LuaLaTeX and pandoc.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from judged.folders import work_folder
from judged.packages.discovery import locate
from tests.benchmarks import JUDGE
from tests.benchmarks.check import timed

SUM = Path(__file__).parents[2] / "problems/sum"
TAKERS = {
    "2025-09": ([JUDGE, "check"], ["bt", "run", "--no-bar", "--no-generate"]),
    "domjudge": (["verifyproblem", "."],),
}


def measure(package, work):
    print(package.name)
    for format, takers in TAKERS.items():
        (folder := work / format).mkdir()
        seconds, said = timed([JUDGE, "export", package, "-o", "p.zip", "--format", format], folder)
        if not (folder / "p.zip").exists():
            print(f"  {said.splitlines()[-1]}")
            continue
        subprocess.run(
            ["unzip", "-q", "p.zip", "-d", "p" if format == "domjudge" else "."], cwd=folder, check=True
        )
        verdicts = []
        for command in filter(lambda command: shutil.which(command[0]), takers):
            # bt fails on a uuid that its config folder remembers from elsewhere.
            fresh = os.environ | ({"XDG_CONFIG_HOME": str(work)} if command[0] == "bt" else {})
            passed = subprocess.run(command, cwd=folder / "p", env=fresh, capture_output=True).returncode == 0
            verdicts.append(f"{Path(command[0]).name} {'passes' if passed else 'FAILS'} it")
        print(
            f"  export to {format}: {seconds:.2f} s; {', '.join(verdicts) or 'no tool is on PATH'}",
            flush=True,
        )
    # Both render the same LaTeX, which problemtools reads only in this layout.
    for end in ("html", "pdf") if (legacy := work / "domjudge/p").exists() else ():
        ours, _ = timed([JUDGE, "statement", legacy, "-o", f"ours.{end}"], work)
        line = f"  statement as {end}: {ours:.2f} s"
        if shutil.which(f"problem2{end}"):
            theirs, _ = timed([f"problem2{end}", legacy], work)
            made = (work / ("p_html/index.html" if end == "html" else "p.pdf")).exists()
            line += f"; problem2{end} " + (f"{theirs:.2f} s, {theirs / ours:.1f}x" if made else "failed")
        print(line, flush=True)


if __name__ == "__main__":
    for package in locate(map(Path, sys.argv[1:])) if sys.argv[1:] else [SUM]:
        with work_folder() as work:
            measure(package.absolute(), work)
