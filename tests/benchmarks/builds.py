"""Builds of real C++ solutions, against a plain compile with the same flags.

python -m tests.benchmarks.builds [--most N] FOLDER...

It takes N sources of each kind, evenly spread, from the `submissions` and `solutions` below those folders.
"""

import argparse
import uuid
from contextlib import suppress
from pathlib import Path
from subprocess import CalledProcessError
from time import perf_counter

from judged.folders import cache_folder, work_folder
from judged.languages import Builder, CompileError, languages, toolchain
from judged.sandbox import Sandbox
from judged.source import Source
from tests.benchmarks import seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=int, default=15)
    parser.add_argument("folders", nargs="*", type=Path, default=[Path("problems")])
    arguments = parser.parse_args()
    paths = sorted(path for folder in arguments.folders for path in folder.rglob("*.c[cp]*"))
    paths = [
        path for path in paths if path.is_file() and ("submissions" in str(path) or "solutions" in str(path))
    ]
    cpp = languages()["cpp"]
    plainly = [*toolchain(cpp).variables["cc"], *cpp.variables["flags"].split(), "-static"]
    with Sandbox(1) as sandbox, work_folder() as work:
        builder = Builder(sandbox, cache_folder())
        builder.prepare(cpp, header_sets=True)
        for kind, has_bits in (("with <bits/stdc++.h>", True), ("with other headers", False)):
            chosen = [path for path in paths if (b"bits/stdc++.h" in path.read_bytes()) == has_bits]
            times = []
            for path in chosen[:: -(-len(chosen) // arguments.most) or 1]:
                with suppress(CalledProcessError, CompileError):  # it needs other files
                    plain = seconds(*plainly, path, "-o", work / "main")
                    start = perf_counter()
                    builder.build(Source({"main.cpp": path.read_bytes()}), cpp, owner=str(uuid.uuid4()))
                    times.append((perf_counter() - start, plain))
            if times:
                ours, plain = map(sum, zip(*times, strict=True))
                print(f"{len(times)} sources {kind}: {ours / plain:.2f} of plain")


if __name__ == "__main__":
    main()
