"""How fast this machine's cores are, as a number that means the same on every machine."""

import bz2
import random
import time

_ROUNDS = 30


def measure_speed() -> float:
    """Rounds per second of CPU time, at best, of compressing a fixed text.

    bzip2 sorts, branches and misses the cache as contest programs do. Its code has not changed for years,
    uses no special instructions, and does not depend on the version of Python.
    """
    chance = random.Random(0)
    words = [chance.randbytes(2 + number % 7) for number in range(5000)]
    text = b" ".join(words[int(chance.random() ** 2 * len(words))] for _ in range(25_000))
    times = []
    for _ in range(_ROUNDS):
        began = time.thread_time()
        bz2.compress(text)
        times.append(time.thread_time() - began)
    return round(1 / min(times), 1)
