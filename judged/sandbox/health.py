"""How far this host's timings can be trusted."""

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from judged.sandbox.command import MIB, Command, Limits
from judged.sandbox.pool import Sandbox

_REPEATS = 30
_LOOP = Command(
    argv=("/bin/sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"),
    limits=Limits(cpu_ms=20_000, wall_ms=60_000, memory_bytes=64 * MIB),
)


class Noise(Struct, frozen=True):
    """How much the CPU time of one fixed loop varies."""

    spread_percent: float  # from the first decile to the last, against the median
    slowdown_percent: float  # of the median, when every core runs it at once


def measure_noise(sandbox: Sandbox) -> Noise:
    def times(jobs: int) -> list[float]:
        with ThreadPoolExecutor(jobs) as threads:
            return [outcome.cpu_ms for outcome in threads.map(sandbox.run, [_LOOP] * _REPEATS * jobs)]

    alone, together = times(1), times(sandbox.jobs)
    deciles, median = statistics.quantiles(alone, n=10), statistics.median(alone)
    spread, slowdown = (deciles[-1] - deciles[0]) / median, statistics.median(together) / median - 1
    return Noise(round(spread * 100, 1), round(slowdown * 100, 1))


def host_warnings(root: Path = Path("/")) -> Iterator[str]:
    """The settings of this host that disturb timings, each with its fix."""

    def text(path: str) -> str:
        with suppress(OSError):
            return (root / path).read_text().strip()
        return ""

    cpu = "sys/devices/system/cpu"
    if text(f"{cpu}/smt/active") == "1":
        yield f"Hyper-threads are on, so a core's twin can slow a run. Fix: write off to /{cpu}/smt/control"
    if text(f"{cpu}/cpu0/cpufreq/scaling_governor") not in ("", "performance"):
        yield "Frequency scaling is on. Fix: sudo cpupower frequency-set -g performance"
    for switch, on, off in ("intel_pstate/no_turbo", "0", "1"), ("cpufreq/boost", "1", "0"):
        if text(f"{cpu}/{switch}") == on:
            yield f"Turbo boost is on, so speed varies with heat. Fix: write {off} to /{cpu}/{switch}"
    if len(text("proc/swaps").splitlines()) > 1:
        yield "Swap is on. Runs in a cgroup never use it, but the judge may stall. Fix: sudo swapoff -a"
    if text("proc/sys/kernel/core_pattern").startswith("@"):
        yield "Core dumps go to a socket, whatever their limit. Fix: sudo sysctl kernel.core_pattern=core"
