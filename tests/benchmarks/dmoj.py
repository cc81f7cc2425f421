"""From `judge submit` to the verdict, beside DMOJ's judge with the same compilers.

python -m tests.benchmarks.dmoj [--repeats N] [--only NAME]... [PACKAGE...]

It needs `dmoj-cli` on PATH (`pip install dmoj`). DMOJ's compiler may not read /etc, where Debian's JDK keeps
its settings, so Java needs a JDK below /opt first on PATH (`cp -aL` makes one of Debian's).

Both judges are running before the clock starts, and every
source is new to them. With no packages, the problem is 50 tests of two numbers. Of a real package, which must
use the default checker, it takes one accepted solution in each language.
"""

import argparse
import compileall
import json
import os
import re
import shutil
import statistics
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from judged.folders import work_folder
from judged.languages import MissingToolchain, detect, languages, toolchain
from judged.packages import load
from judged.sandbox import default_jobs
from tests.benchmarks import JUDGE, seconds
from tests.benchmarks.languages import CASES, write_problems
from tests.served import Served, wait_for

EXECUTORS = {"cpp": "CPP20", "python3": "PY3", "pypy3": "PYPY3", "java": "JAVA"}
ORDINARY_HEADERS = (
    "#include <algorithm>\n#include <iostream>\n#include <vector>\n"
    "int main() { std::vector<long> v; long s = 0, n; while (std::cin >> n) v.push_back(n);"
    " std::sort(v.begin(), v.end()); for (long x : v) s += x; std::cout << s; }"
)
SMALL = {
    "C++, bits": ("cpp", CASES["cpp"][0]),
    "C++, headers": ("cpp", ORDINARY_HEADERS),
    "CPython": ("python3", CASES["python3"][0]),
    "PyPy": ("pypy3", CASES["pypy3"][0]),
    "Java": ("java", CASES["java"][0]),
}
PAUSE_SECONDS = 2  # for the next Java compiler to warm up, which would otherwise slow DMOJ down


def runtimes():
    wanted = {"cpp": {"g++20": "cc"}, "java": {"java": "java", "javac": "javac"}}
    wanted |= {id: {id: "python"} for id in ("python3", "pypy3")}
    return {
        key: toolchain(languages()[id]).variables[variable][0]
        for id, keys in wanted.items()
        for key, variable in keys.items()
    }


def write_for_dmoj(problem, folder):
    folder.mkdir(parents=True)
    cases = []
    for number, test in enumerate(problem.root.tests()):
        for file, ending in ((test.input, "in"), (test.answer, "out")):
            shutil.copyfile(file.path, folder / f"{number}.{ending}")
        cases.append({"in": f"{number}.in", "out": f"{number}.out", "points": 1})
    (folder / "init.yml").write_text(json.dumps({"test_cases": cases}))
    return len(cases)


@contextmanager
def dmoj(work):
    """Gives a function that submits to a running dmoj-cli, and the languages that work in it."""
    settings = {"runtime": runtimes(), "problem_storage_globs": [f"{work}/dmoj/*"]}
    (work / "judge.yml").write_text(json.dumps(settings))
    command = ["dmoj-cli", "-c", work / "judge.yml", "--no-ansi", "-e", ",".join(EXECUTORS.values())]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    environment = os.environ | {"PYTHONUNBUFFERED": "1", "HOME": str(work)}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:

        def until_prompt():
            said = ""
            while not said.endswith("dmoj> "):
                letter = process.stdout.read(1)
                assert letter, said
                said += letter
            return said

        def submit(name, language, source, tests):
            start = time.perf_counter()
            print(
                "submit -tl 20 -ml 1048576", name, EXECUTORS[language], source, file=process.stdin, flush=True
            )
            said = until_prompt()
            assert said.count(" AC ") == tests, said[-2000:]
            return time.perf_counter() - start

        started = until_prompt()
        yield submit, [id for id, name in EXECUTORS.items() if re.search(rf"{name}: +Success", started)]


def solutions_of(package):
    """The first accepted solution of one file in each language. Python's goes to PyPy, as the jury's does."""
    chosen = {}
    for solution in package.solutions:
        if solution.accepted and len(solution.source.files) == 1:
            try:
                language = detect(solution.source, jury=True)
            except MissingToolchain:
                continue
            if language.id in EXECUTORS:
                [text] = solution.source.files.values()
                chosen.setdefault(language.name, (language.id, text.decode(errors="replace")))
    return chosen


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--only", action="append", help="a row's name, such as Java")
    parser.add_argument("packages", nargs="*", type=Path)
    arguments = parser.parse_args()
    if not shutil.which("dmoj-cli"):
        return print("skipped: dmoj-cli is not on PATH")
    for folder in ("judged", "cli"):  # as an installation does
        compileall.compile_dir(Path(__file__).parents[2] / folder, quiet=1)
    with work_folder() as work:
        rows = []
        for path in arguments.packages or [write_problems(work / "made") / "small"]:
            shutil.copytree(path, work / "problems" / path.name)
            with work_folder() as unpacked:
                package = load(path, unpacked)
                tests = write_for_dmoj(package.problem, work / "dmoj" / path.name)
            sources = solutions_of(package) if arguments.packages else SMALL
            rows += [
                (path.name, tests, name, *sources[name])
                for name in sources
                if name in (arguments.only or sources)
            ]
        with (
            Served(work / "problems", workers=default_jobs()) as daemon,
            dmoj(work) as (submit_to_dmoj, working),
        ):
            wait_for(lambda: daemon.status()["languages_prepared"], 900)
            wait_for(
                lambda: all(daemon.call("GET", f"/v1/problems/{row[0]}").status == 200 for row in rows), 900
            )
            print(f"{'Seconds; the target for small is 4 times':40}{'judge':>7}{'DMOJ':>7}{'ratio':>7}")
            for problem, tests, name, language, text in rows:
                if language not in working:
                    print(f"{name}: skipped, since DMOJ's self-test fails")
                    continue
                source = work / f"Main{languages()[language].extensions[0]}"
                ours, theirs = [], []
                submit = JUDGE, "submit", problem, source, "--language", language
                for repeat in range(arguments.repeats + 1):
                    source.write_text(f"{text}\n{'#' if source.suffix == '.py' else '//'} {uuid.uuid4()}\n")
                    if repeat:
                        ours.append(seconds(*submit, env=daemon.environment))
                        time.sleep(PAUSE_SECONDS if language == "java" else 0)
                        theirs.append(submit_to_dmoj(problem, language, source, tests))
                    else:  # so that every worker has had the language in use, as DMOJ has in its self-test
                        fields = {"language": language, "problem_id": problem}
                        for id in [
                            daemon.submit(f"{text}{' ' * n}", **fields) for n in range(default_jobs())
                        ]:
                            daemon.verdict(id)
                        time.sleep(PAUSE_SECONDS if language == "java" else 0)
                judge, peer = statistics.median(ours), statistics.median(theirs)
                title = f"{problem}, {tests} tests, {name}"
                print(f"{title:40}{judge:7.2f}{peer:7.2f}{peer / judge:7.1f}", flush=True)
    return None


if __name__ == "__main__":
    main()
