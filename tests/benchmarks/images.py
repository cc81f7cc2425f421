"""What one more test costs in an image, against the host.

python -m tests.benchmarks.images [--runs N] [IMAGE]

IMAGE is the name of one that `judge image add` has added, with C and Python in it.
"""

import argparse
import statistics
import time
from pathlib import Path

from judged.folders import cache_folder
from judged.languages import Builder, languages, profiles_for, self_test_source
from judged.sandbox import MIB, Limits, Sandbox

LIMITS = Limits(cpu_ms=5000, wall_ms=10_000, memory_bytes=256 * MIB)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("image", nargs="?")
    arguments = parser.parse_args()
    if not arguments.image:
        return print("skipped: name an image")
    with Sandbox(1) as sandbox:
        builders = [
            Builder(sandbox, cache_folder(), profiles_for(Path(), one)) for one in ("none", arguments.image)
        ]

        def milliseconds(program):
            start = time.perf_counter()
            assert sandbox.run(program.command(LIMITS), b"1\n").stdout == b"1\n"
            return (time.perf_counter() - start) * 1000

        for language in map(languages().get, ("c", "python3")):
            programs = [builder.build(self_test_source(language), language) for builder in builders]
            rounds = [list(map(milliseconds, programs)) for _ in range(arguments.runs)]
            host, image = map(statistics.median, zip(*rounds, strict=True))
            print(
                f"{language.name}: {host:.2f} ms on the host, {image:.2f} ms in the image, {image / host:.2f}"
            )
    return None


if __name__ == "__main__":
    main()
