"""Fuzzes one of the parsers in `targets`: python -m tests.fuzz TARGET [SECONDS] [--growth]

It needs `pip install atheris`. A clear refusal passes. Any other exception, and any input that takes
seconds, is printed once for each place that it comes from. `--growth` instead repeats pieces of the samples,
and prints those whose cost grows faster than their length.
"""

import os
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
from contextlib import nullcontext
from pathlib import Path

_TOKEN = re.compile(rb"[\w.+-]+|\\[a-zA-Z]+|\s+|.", re.S)
_WORDS = '0 -1 1e999 nan ~ [] {} [[a]] {a:b} a:\tb ² ٣ ß İ \ufeff \u2028 😀 .. / - 1/0 \0 " \r '
_ODD = [*_WORDS.encode().split(b" "), b"\xff", rb'"\ud800"', rb'"\0"', b"a" * 300]
_ODD += [b"9" * digits for digits in (18, 400, 5000)]


class Slow(BaseException):
    pass


def _slow(*_):
    raise Slow


def attempt(target, data, seen):
    """Runs the target, prints a fault that is new, and returns the CPU seconds that it took."""
    began = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, 2)
    try:
        target(data)
    except BaseException as error:
        signal.setitimer(signal.ITIMER_PROF, 0)
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "/judged/" in frame.filename] or frames
        place = type(error).__name__, Path(ours[-1].filename).name, ours[-1].lineno
        if place not in seen:
            seen.add(place)
            with tempfile.NamedTemporaryFile(prefix="find-", delete=False) as kept:
                kept.write(data)
            print("FIND", *place, f"{error!s:.120}", kept.name, flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - began


def grow(target, samples, seconds):
    seen, end = set(), time.process_time() + seconds
    while time.process_time() < end:
        tokens = _TOKEN.findall(random.choice(samples))
        at = random.randrange(len(tokens))
        piece = b"".join(tokens[at : at + random.choice((1, 1, 2, 3, 5, 8, 20))])
        head, tail = b"".join(tokens[:at]), b"".join(tokens[at:]) * random.randrange(2)
        inputs = [head + piece * (size // len(piece)) + tail for size in (10_000, 40_000)]
        if piece not in seen and (large := attempt(target, inputs[1], seen)) > 0.1:
            seen.add(piece)
            if large > 9 * (small := attempt(target, inputs[0], seen)):
                print(f"GROWS from {small:.3f} to {large:.3f} s:", head[-30:], piece, tail[:10], flush=True)


def fuzz(target, samples, seconds):
    words, seen = [word for sample in samples for word in _TOKEN.findall(sample)], set()
    end, runs = time.process_time() + seconds, 0

    def mutate(data, most, _):
        if not data or random.random() < 0.4:
            return atheris.Mutate(data, most)
        tokens = _TOKEN.findall(data)
        at = random.randrange(len(tokens))
        tokens[at : at + random.choice((0, 1, 1, 1, 3))] = [random.choice(random.choice((words, _ODD)))]
        return b"".join(tokens)[:most]

    def run(data):
        nonlocal runs
        runs += 1
        attempt(target, data, seen)
        if time.process_time() > end:
            print(f"{runs:,} inputs, {len(seen)} finds", flush=True)
            work.cleanup()
            os._exit(bool(seen))

    Path("corpus").mkdir()
    for number, sample in enumerate(samples):
        Path(f"corpus/{number}").write_bytes(sample)
    atheris.Setup(["fuzz", "corpus", "-max_len=20000", "-verbosity=0"], run, custom_mutator=mutate)
    atheris.Fuzz()


if growth := "--growth" in sys.argv:
    sys.argv.remove("--growth")
else:
    import atheris
with nullcontext() if growth else atheris.instrument_imports(include=["judged"]):
    from tests.fuzz.targets import TARGETS

    function, given = TARGETS[sys.argv[1]]
    os.chdir((work := tempfile.TemporaryDirectory()).name)
    for one in given:  # which imports what the target needs
        function(one)
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
signal.signal(signal.SIGPROF, _slow)
(grow if growth else fuzz)(function, given, float(sys.argv[2]) if sys.argv[2:] else 30)
