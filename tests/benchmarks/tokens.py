"""The default checker beside problemtools' C++ `default_validator`, on 50 MB of tokens.

Every output is correct, so both must read all of it. The figures are CPU seconds, the best of
`--repeats` runs. Ours include reading the output from its file, as the peer has to.
"""

import argparse
import random
import resource
import shutil
import subprocess
import tempfile
import time
import timeit
from pathlib import Path

from judged.judging.tokens import compare

FLOAT = "float_tolerance 1e-6"


def cases():
    """A name, flags, and a block each of the answer and the output, to be repeated."""
    rng = random.Random(1)
    integers = [rng.randrange(10**9) for _ in range(100_000)]
    digits = [value % 10 for value in integers]
    words = [rng.choice(["YES", "NO", "IMPOSSIBLE"]) for _ in integers]
    reals = [rng.uniform(-1000, 1000) for _ in integers]
    for name, flags, values, answer, output in [
        ("integers, identical", "", integers, "{}\n", "{}\n"),
        ("integers, other spacing", "", integers, "{}\n", "{} \n"),
        ("digits, other spacing", "", digits, "{}\n", "{} "),
        ("words, other case and spacing", "", [(w, w.lower()) for w in words], "{0[0]}\n", "{0[1]} "),
        ("reals, identical", FLOAT, reals, "{:.9f}\n", "{:.9f}\n"),
        ("reals, other digits", FLOAT, reals, "{:.9f}\n", "{:.7f} "),
        ("reals, 25 decimals", FLOAT, reals, "{:.20f}\n", "{:.25f}\n"),
        ("reals, with plus signs", FLOAT, reals, "{:.9f}\n", "{:+.9e}\n"),
        ("reals among words", FLOAT, reals, "Case #1: {:.9f}\n", "case #1: {:.7f}\n"),
        ("reals, exact spacing", f"{FLOAT} space_change_sensitive", reals, "{:.9f}\n", "{:.7f}\n"),
        ("digits as reals", FLOAT, digits, "{}\n", "{}.0\n"),
    ]:
        yield name, flags.split(), *("".join(map(form.format, values)).encode() for form in (answer, output))


def our_seconds(folder, flags):
    start = time.process_time()
    difference = compare((folder / "output").read_bytes(), folder / "answer", tuple(flags))
    assert difference is None, difference
    return time.process_time() - start


def peer_seconds(peer, folder, flags):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with (folder / "output").open("rb") as output:
        status = subprocess.call([peer, "/dev/null", folder / "answer", folder, *flags], stdin=output)
    assert status == 42, f"default_validator ended with {status}"
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    repeats = range(options.repeats)
    peer = shutil.which("default_validator")
    if not peer:
        print("Skipping the peer: default_validator is not on PATH.")
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        answer_file = folder / "answer"
        answer_file.write_bytes(b"7\n")
        seconds = min(timeit.repeat(lambda: compare(b"7\n", answer_file, ()), number=1000)) / 1000
        print(f"One trivial test: {seconds * 1e6:.1f} microseconds")
        print(f"{options.megabytes} MB of tokens; the target is at most 1.00 times default_validator")
        for name, flags, answer, output in cases():
            copies = -(-options.megabytes * 10**6 // len(output))
            answer_file.write_bytes(answer * copies)
            (folder / "output").write_bytes(output * copies)
            ours = min(our_seconds(folder, flags) for _ in repeats)
            row = f"  {name:30} {'tolerance' if flags else '':9} {ours:5.2f} s"
            if peer:
                theirs = min(peer_seconds(peer, folder, flags) for _ in repeats)
                row += f"   peer {theirs:5.2f} s   {ours / theirs:.2f} times   "
                row += "met" if ours <= theirs else "MISSED"
            print(row, flush=True)


if __name__ == "__main__":
    main()
