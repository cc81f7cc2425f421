from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def in_parallel(calls: Sequence[Callable[[], T]], jobs: int) -> list[T]:
    """The results in order, or the first error in order. After an error no further call starts."""
    if min(jobs, len(calls)) < 2:
        return [call() for call in calls]
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and most judgings need none

    pool = ThreadPoolExecutor(jobs)
    try:
        return list(pool.map(lambda call: call(), calls))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # waiting would make Ctrl-C wait for a compiler
