"""`judge generate` beside `bt generate`, and `judge stress` beside `bt fuzz`.

python -m tests.benchmarks.generate [FOLDER...]

It takes two packages of its own, with quick generators in Python and in C++, and those with a generators.yaml
below the folders. Each tool gets its own copy, all cores and an empty cache, and their inputs are compared.
"""

import json
import shutil
import sys
from pathlib import Path

from judged.check.starter import start_package
from judged.folders import work_folder
from judged.packages.discovery import locate
from tests.benchmarks import JUDGE
from tests.benchmarks.check import JOBS, copied, timed

TESTS, FUZZ_SECONDS = 60, 4
RULES = """solution: /submissions/accepted/solution.{end}
data:
  sample:
    data:
      - "": {{in: "3\\n4 9 2"}}
  secret:
    data:
      - random: {{generate: "random_list.{end} 100 1000000 {{seed}}", count: {count}}}
"""
CPP = {
    "generators/random_list.cpp": """int n = atoi(argv[1]), most = atoi(argv[2]); srand(atoi(argv[3]));
        printf("%d\\n", n); while (n--) printf("%d%c", rand() % most, n ? ' ' : '\\n');""",
    "input_validators/validate.cpp": """int n, x; if (scanf("%d", &n) != 1) return 43;
        while (n--) if (scanf("%d", &x) != 1) return 43;
        return getchar() == '\\n' && getchar() == EOF ? 42 : 43;""",
    "submissions/accepted/solution.cpp": """int n, x, best = -2e9; scanf("%d", &n);
        while (scanf("%d", &x) == 1) if (x > best) best = x;
        printf("%d\\n", best);""",
}
# `bt fuzz` reports no count, so the solution that it tries keeps one.
TALLY = {
    "py": 'import os\nif "TALLY" in os.environ: open(os.environ["TALLY"], "a", 1).write("\\n")\n{}',
    "cpp": '{}\nint counted = getenv("TALLY") && fputc(10, fopen(getenv("TALLY"), "a"));\n',
}


def quick(folder, end):
    start_package(folder)
    for part in ("data", "submissions/wrong_answer"):
        shutil.rmtree(folder / part)
    for name, body in CPP.items() if end == "cpp" else ():
        (folder / name).with_suffix(".py").unlink()
        text = f"#include <cstdio>\n#include <cstdlib>\nint main(int, char **argv) {{ {body} }}\n"
        (folder / name).write_text(text)
    solution = folder / f"submissions/accepted/solution.{end}"
    solution.with_stem("other").write_text(TALLY[end].format(solution.read_text()))
    (folder / "generators/generators.yaml").write_text(RULES.format(end=end, count=TESTS))
    return folder


def inputs(package):
    return {path.relative_to(package): path.read_bytes() for path in package.glob("data/s*/**/*.in")}


def without_tests(package, parent):
    copy = copied(package, parent)
    shutil.rmtree(copy / "data", ignore_errors=True)
    (parent / "tmp").mkdir()
    return copy, {"TMPDIR": parent / "tmp", "XDG_CACHE_HOME": parent / "cache"}


def measure(package, work, fuzz):
    ours, cache = without_tests(package, work / "judge")
    del cache["TMPDIR"]
    first, second = (timed([JUDGE, "generate"], ours, **cache)[0] for _ in range(2))
    line = (
        f"{package.name:16}{len(inputs(ours)):5} tests: {first:.2f} s; again {second:.2f} s (target: under 1)"
    )
    if has_bt := shutil.which("bt"):
        theirs, folders = without_tests(package, work / "bt")
        timed(["bt", "upgrade"], theirs, **folders)
        took, _ = timed(["bt", "generate", "-B", f"-j{JOBS}"], theirs, **folders)
        same = "the same inputs" if inputs(ours) == inputs(theirs) else "DIFFERENT INPUTS"
        line += f"; bt {took:.2f} s, {took / first:.2f}x (target: {2 if fuzz else 1}), {same}"
    print(line, flush=True)
    if not fuzz:
        return
    report = json.loads(timed([JUDGE, "stress", "--json", "--seconds", FUZZ_SECONDS], ours, **cache)[1])
    rate = report["tried"] / report["seconds"]
    line = f"{'':16}stress: {rate:.0f} inputs a second"
    if has_bt:
        (tally := work / "tally").touch()
        timed(["bt", "fuzz", "-B", f"-j{JOBS}", "--time", FUZZ_SECONDS], theirs, TALLY=tally, **folders)
        if fuzzed := tally.stat().st_size / FUZZ_SECONDS:
            line += f"; bt fuzz {fuzzed:.1f}, {rate / fuzzed:.1f}x (target: 5)"
        else:
            line += "; bt fuzz failed"
    print(line, flush=True)


def main(folders):
    if not shutil.which("bt"):
        print("skipped: bt is not on PATH")
    for end in ("py", "cpp"):
        with work_folder() as work:
            measure(quick(work / f"quick{end}", end), work, fuzz=True)
    for package in locate(map(Path, folders)) if folders else ():
        if (package / "generators/generators.yaml").exists():
            with work_folder() as work:
                measure(package.absolute(), work, fuzz=False)


if __name__ == "__main__":
    main(sys.argv[1:])
