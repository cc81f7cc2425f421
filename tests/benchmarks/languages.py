"""A new source in every language, beside a plain compile and unsandboxed runs.

python -m tests.benchmarks.languages [--repeats N] [LANGUAGE...]

"Small" is 50 tests of two numbers, and "large" 4 tests of 500,000. "First" is `judge run` with an empty
cache. The rest are medians once the support files exist: `judge run`, and the daemon from POST to verdict.
"""

import argparse
import compileall
import os
import statistics
import time
import uuid
from pathlib import Path

from judged.folders import cache_folder, work_folder
from judged.languages import Builder, MissingToolchain, languages, toolchain
from judged.sandbox import Sandbox
from tests.benchmarks import JUDGE, seconds
from tests.served import Served, wait_for

SIZES = {"small": (50, 2), "large": (4, 500_000)}
PYTHON = "import sys\nprint(sum(map(int, sys.stdin.read().split())))\n#"
# By language: a sum that ends in a comment, how it is plainly compiled, and how it is plainly run.
CASES = {
    "c": (
        '#include <stdio.h>\nint main() { long s = 0, n; while (scanf("%ld", &n) == 1) s += n;'
        ' printf("%ld\\n", s); } //',
        "{cc} -O2 -static Main.c -o main",
        "./main",
    ),
    "cpp": (
        "#include <bits/stdc++.h>\n"
        "int main() { long s = 0, n; while (std::cin >> n) s += n; std::cout << s; } //",
        "{cc} -O2 -static Main.cpp -o main",
        "./main",
    ),
    "csharp": (
        "using System; class M { static void Main() { long s = 0;"
        " foreach (var w in Console.ReadLine().Split()) s += long.Parse(w); Console.WriteLine(s); } } //",
        "{mcs} -optimize+ Main.cs",
        "{mono} Main.exe",
    ),
    "go": (
        'package main\nimport ("bufio"; "fmt"; "os")\nfunc main() { in := bufio.NewReader(os.Stdin);'
        " var s, n int; for { if _, e := fmt.Fscan(in, &n); e != nil { break }; s += n };"
        " fmt.Println(s) } //",
        "{go} build -o main Main.go",
        "./main",
    ),
    "haskell": ("main = getLine >>= print . sum . map read . words --", "{ghc} -O2 Main.hs", "./Main"),
    "java": (
        "public class Main { public static void main(String[] x) { var in = new java.util.Scanner(System.in);"
        " long s = 0; while (in.hasNextLong()) s += in.nextLong(); System.out.println(s); } } //",
        "{javac} Main.java",
        "{java} Main",
    ),
    "javascript": (
        'console.log(require("fs").readFileSync(0, "utf8").split(" ").reduce((s, n) => s + +n, 0)) //',
        "true",
        "{node} Main.js",
    ),
    "kotlin": (
        'fun main() = println(readLine()!!.split(" ").sumOf { it.toLong() }) //',
        "{home}/bin/kotlinc Main.kt",
        "{java} -cp {library}:. MainKt",
    ),
    "pypy3": (PYTHON, "true", "{python} Main.py"),
    "python3": (PYTHON, "true", "{python} Main.py"),
    "ruby": ("puts gets.split.sum(&:to_i) #", "true", "{ruby} Main.rb"),
    "rust": (
        "fn main() { let mut s = String::new(); std::io::stdin().read_line(&mut s).unwrap();"
        ' println!("{}", s.split_whitespace().map(|w| w.parse::<i64>().unwrap()).sum::<i64>()); } //',
        "{rustc} -O Main.rs -o main",
        "./main",
    ),
}


def write_problems(folder):
    for size, (tests, numbers) in SIZES.items():
        (folder / size).mkdir(parents=True)
        for test in range(tests):
            values = range(test, test + numbers)
            (folder / size / f"{test}.in").write_text(" ".join(map(str, values)) + "\n")
            (folder / size / f"{test}.ans").write_text(f"{sum(values)}\n")
    return folder


def measure(language, daemon, work, repeats):
    text, *plain = CASES[language.id]
    tools = {name: " ".join(words) for name, words in toolchain(language).variables.items()}
    plain_compile, plain_run = (command.format(**tools).split() for command in plain)
    source = work / language.id / f"Main{language.extensions[0]}"
    source.parent.mkdir()
    own_cache = os.environ | {"XDG_CACHE_HOME": str(work / "cache")}

    def new_source():
        source.write_text(f"{text} {uuid.uuid4()}\n")
        return source

    def run(size):
        return seconds(
            JUDGE, "run", daemon.problems / size, new_source(), "--language", language.id, env=own_cache
        )

    def post(size):
        fields = {"source": new_source().read_text(), "language": language.id, "problem_id": size}
        start = time.perf_counter()
        assert daemon.judge(**fields)["verdict"] == "AC"
        return time.perf_counter() - start

    def unsandboxed(size):
        inputs = [path.read_bytes() for path in (daemon.problems / size).glob("*.in")]
        compiling = seconds(*plain_compile, cwd=new_source().parent)
        return compiling + sum(seconds(*plain_run, cwd=source.parent, input=given) for given in inputs)

    first = run("small")
    with Sandbox(1) as sandbox:
        Builder(sandbox, work / "cache" / cache_folder().name).prepare(language)
    doors = [(door, size) for size in SIZES for door in (unsandboxed, run, post)]
    rounds = [[door(size) for door, size in doors] for _ in range(repeats)]
    return first, *map(statistics.median, zip(*rounds, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("languages", nargs="*", default=list(CASES))
    arguments = parser.parse_args()
    for folder in ("judged", "cli"):  # as an installation does
        compileall.compile_dir(Path(__file__).parents[2] / folder, quiet=1)
    print(
        "Seconds for the plain way, and the judge's time against it. Target: small C++, Java and Go under 1."
    )
    print(f"{'':11}{'first':>7}" + "".join(f"{size:>10}{'run':>7}{'POST':>7}" for size in SIZES))
    with work_folder() as work, Served(write_problems(work / "problems")) as daemon:
        wait_for(lambda: daemon.status()["languages_prepared"], 900)
        for id in arguments.languages:
            try:
                first, *times = measure(languages()[id], daemon, work, arguments.repeats)
            except MissingToolchain as missing:
                print(f"{id:11}skipped: {missing}")
                continue
            ratios = (
                f"{plain:10.2f}{run / plain:7.2f}{post / plain:7.2f}"
                for plain, run, post in (times[:3], times[3:])
            )
            print(f"{id:11}{first:7.2f}", *ratios, sep="", flush=True)


if __name__ == "__main__":
    main()
