"""`judge run` on every kind of problem, at a usual size and at ten times that.

python -m tests.benchmarks.kinds

The builds are cached. "Bare" is the same program, or pair of programs, with no sandbox and no checker.
"""

import json
import os
import shutil
import statistics
import subprocess
from pathlib import Path

from judged.folders import work_folder
from tests.benchmarks import JUDGE, seconds

PROBLEMS = Path(__file__).parents[2] / "problems"
EXAMPLES = {
    "Default checker": "sum/submissions/accepted/sum.c",
    "Float tolerance, with a driver": "mean/submissions/accepted/mean.c",
    "Scored groups": "stairs/submissions/accepted/formula.c",
    "Checker in C": "divisor/submissions/accepted/smallest.c",
    "Interactive": "guess/submissions/accepted/halve.c",
}
WITH_PYTHON = {
    "Two passes, checker in Python": "relay/submissions/accepted/binary.c",
    "Output-only, checker in Python": "queens/submissions/accepted/mirrored",
}
C = "#include <stdio.h>\nint main(int count, char **words) { %s }\n"
COUNT = C % 'long n = 0; for (int c; (c = getchar_unlocked()) != EOF;) n += c == 10; printf("%ld", n);'
REPLY = C % 'for (int n; scanf("%d", &n) == 1 && n; fflush(stdout)) printf("%d\\n", n);'
ASK = C % (
    'int n, got; fscanf(fopen(words[1], "r"), "%d", &n); for (; printf("%d\\n", n), fflush(stdout), n; n--)'
    ' if (scanf("%d", &got) != 1 || got != n) return 43; return 42;'
)


def many_tests(solution):
    def make(folder, count):
        """An example package, with its secret tests copied until there are `count`."""
        name, source = solution.split("/", 1)
        shutil.copytree(PROBLEMS / name, folder)
        inputs = sorted((folder / "data/secret").rglob("*.in"))
        for number in range(len(inputs), count):
            given = inputs[number % len(inputs)]
            blanks = f"{number:b}".replace("0", " ").replace("1", "\n")  # equal tests would run only once
            for file in (given, given.with_suffix(".ans"), folder / source / f"{given.stem}.out"):
                if file.exists():
                    file.with_stem(f"copy{number}").write_text(file.read_text() + blanks)
        return folder / source, None

    return make


def one_test(folder, given, answer, settings=""):
    (folder / "data/secret").mkdir(parents=True)
    (folder / "data/secret/1.ans").write_text(answer)
    (folder / "data/secret/1.in").write_bytes(given)
    limits = "limits: {time_limit: 60}"
    (folder / "problem.yaml").write_text(f"problem_format_version: 2025-09\n{limits}\n{settings}")


def compiled(source, text):
    source.parent.mkdir(exist_ok=True)
    source.write_text(text)
    program = source.parents[1] / source.stem
    subprocess.run(["gcc", "-w", "-O2", "-static", source, "-o", program], check=True)
    return program


def large_input(folder, megabytes):
    lines = megabytes * 10**5
    one_test(folder, b"123456789\n" * lines, str(lines))
    program = compiled(source := folder / "source/count.c", COUNT)
    return source, f"{program} <{folder}/data/secret/1.in"


def long_conversation(folder, exchanges):
    one_test(folder, b"%d\n" % exchanges, "", "type: interactive")
    ask = compiled(folder / "output_validator/ask.c", ASK)
    reply = compiled(source := folder / "source/reply.c", REPLY)
    os.mkfifo(pipe := folder.parent / f"pipe{exchanges}")
    return source, f"{ask} {folder}/data/secret/1.in <{pipe} | {reply} >{pipe}"


def median_seconds(*command):
    return statistics.median(seconds(*command) for _ in range(3))


def main():
    rows = [(f"{kind}: 200 tests", many_tests(solution), 200) for kind, solution in EXAMPLES.items()]
    rows += [(f"{kind}: 20 tests", many_tests(solution), 20) for kind, solution in WITH_PYTHON.items()]
    rows += [("20 MB of input", large_input, 20), ("10,000 exchanges", long_conversation, 10_000)]
    print(f"{'seconds':44}{'usual':>7}{'ten times':>11}{'ratio':>7}{'bare, ten times':>17}")
    for title, make, size in rows:
        times = []
        with work_folder() as work:
            for scale in (1, 10):
                source, bare = make(work / str(scale), size * scale)
                command = JUDGE, "run", work / str(scale), source, "--json"
                judgement = json.loads(subprocess.check_output(command))  # also fills the caches
                assert bare or judgement["cases_passed"] >= size * scale
                times.append(median_seconds(*command))
            peer = f"{median_seconds('sh', '-c', bare):17.2f}" if bare else ""
        print(f"{title:44}{times[0]:7.2f}{times[1]:11.2f}{times[1] / times[0]:7.1f}{peer}", flush=True)


if __name__ == "__main__":
    main()
