"""A new source and 50 small tests through `judge run`, beside a plain compile and 50 unsandboxed runs.

python -m tests.benchmarks.languages [--repeats N] [LANGUAGE...]

"First" is on an empty cache. "Prepared" is the median once the support files exist, as in a daemon.
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path

from judged.folders import cache_folder, work_folder
from judged.languages import Builder, MissingToolchain, languages, toolchain
from judged.sandbox import Sandbox

TESTS = 50
PYTHON = "a, b = map(int, input().split())\nprint(a + b)\n#"
# By language: a solution that ends in a comment, how it is plainly compiled, and how it is plainly run.
CASES = {
    "c": (
        '#include <stdio.h>\nint main() { long a, b; scanf("%ld %ld", &a, &b); printf("%ld\\n", a + b); } //',
        "{cc} -O2 -static Main.c -o main",
        "./main",
    ),
    "cpp": (
        "#include <bits/stdc++.h>\nint main() { long a, b; std::cin >> a >> b; std::cout << a + b; } //",
        "{cc} -O2 -static Main.cpp -o main",
        "./main",
    ),
    "csharp": (
        "class M { static void Main() { var w = System.Console.ReadLine().Split();"
        " System.Console.WriteLine(long.Parse(w[0]) + long.Parse(w[1])); } } //",
        "{mcs} -optimize+ Main.cs",
        "{mono} Main.exe",
    ),
    "go": (
        'package main\nimport "fmt"\nfunc main() { var a, b int; fmt.Scan(&a, &b); fmt.Println(a + b) } //',
        "{go} build -o main Main.go",
        "./main",
    ),
    "haskell": ("main = getLine >>= print . sum . map read . words --", "{ghc} -O2 Main.hs", "./Main"),
    "java": (
        "public class Main { public static void main(String[] x) { var in = new java.util.Scanner(System.in);"
        " System.out.println(in.nextLong() + in.nextLong()); } } //",
        "{javac} Main.java",
        "{java} Main",
    ),
    "javascript": (
        'const [a, b] = require("fs").readFileSync(0, "utf8").split(" "); console.log(+a + +b) //',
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


def seconds(command, **options):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, **options)
    return time.perf_counter() - start


def measure(language, work, repeats):
    text, *plain = CASES[language.id]
    tools = {name: " ".join(words) for name, words in toolchain(language).variables.items()}
    plain_compile, plain_run = (command.format(**tools).split() for command in plain)
    source = work / language.id / f"Main{language.extensions[0]}"
    source.parent.mkdir()
    own_cache = os.environ | {"XDG_CACHE_HOME": str(work / "cache")}

    def judged():
        source.write_text(f"{text} {uuid.uuid4()}\n")
        judge = Path(sys.executable).with_name("judge")
        return seconds([judge, "run", work / "problem", source, "--language", language.id], env=own_cache)

    def unsandboxed():
        compiling = seconds(plain_compile, cwd=source.parent)
        inputs = (path.read_bytes() for path in (work / "problem").glob("*.in"))
        return compiling, compiling + sum(seconds(plain_run, cwd=source.parent, input=i) for i in inputs)

    first = judged()
    with Sandbox(1) as sandbox:
        Builder(sandbox, work / "cache" / cache_folder().name).prepare(language)
    rounds = [(judged(), *unsandboxed()) for _ in range(repeats)]
    return first, *map(statistics.median, zip(*rounds, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("languages", nargs="*", default=list(CASES))
    arguments = parser.parse_args()
    for folder in ("judged", "cli"):  # as an installation does
        compileall.compile_dir(Path(__file__).parents[2] / folder, quiet=1)
    print(f"{'seconds':<11}{'first':>7}{'prepared':>10}{'plain compile':>15}{'and 50 runs':>13}{'ratio':>7}")
    with work_folder() as work:
        (work / "problem").mkdir()
        for number in range(TESTS):
            (work / "problem" / f"{number}.in").write_text(f"{number} 1\n")
            (work / "problem" / f"{number}.ans").write_text(f"{number + 1}\n")
        for id in arguments.languages:
            try:
                first, prepared, compiling, plain = measure(languages()[id], work, arguments.repeats)
            except MissingToolchain as missing:
                print(f"{id:<11}skipped: {missing}")
                continue
            row = f"{id:<11}{first:7.2f}{prepared:10.2f}{compiling:15.2f}{plain:13.2f}{prepared / plain:7.2f}"
            if id == "cpp":
                row += f"  {prepared / compiling:.2f} of the compile alone (target: at most 0.6)"
            elif id in ("go", "java", "kotlin"):
                row += "  (target: under 1)"
            print(row, flush=True)


if __name__ == "__main__":
    main()
