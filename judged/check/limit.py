"""The time limit, stated or inferred as the solutions are timed, and how much room it leaves either way."""

import threading
from collections.abc import Iterator

from judged.check.model import Margin, error, seconds, warning
from judged.judging.timelimit import limit_for
from judged.packages.model import Finding, Package, Solution


class Limit:
    """Thread-safe. If it is to be inferred, it is settled once each solution in `timed` has reported."""

    def __init__(self, package: Package) -> None:
        self._rule = package.time_rule
        self._stated = package.problem.limits.time_ms
        self.inferred = not (self._stated or package.problem.output_only)
        bounding = (s.name for s in package.solutions if any(e.bounds == "lower" for e in s.expectations))
        self.timed = frozenset(bounding if self.inferred else ())
        self._waiting = set(self.timed)
        self._slowest_ms = 0.0
        self._changed = threading.Condition()

    @property
    def ms(self) -> int:
        """Until it is settled, the least that it can still come to."""
        return self._stated or limit_for(self._rule, self._slowest_ms)

    def report(self, solution: Solution, slowest_ms: float = 0) -> None:
        with self._changed:
            self._slowest_ms = max(self._slowest_ms, slowest_ms)
            self._waiting.discard(solution.name)
            self._changed.notify_all()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether it is settled."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, timeout)


def margin_findings(
    package: Package, limit_ms: int, lower: Margin | None, uppers: list[Margin]
) -> Iterator[Finding]:
    finding = error if package.time_rule.strict else warning
    paths = {solution.name: solution.path for solution in package.solutions}
    if lower and not lower.ok:
        enough_ms = limit_for(package.time_rule, lower.runtime_ms)
        message = (
            f"takes {seconds(lower.runtime_ms)}, and the limit of {seconds(limit_ms)} should be at least "
            f"{lower.wanted:g} times that; raise it to {seconds(enough_ms)}"
        )
        yield finding("tight-time-limit", paths[lower.solution], message)
    for upper in uppers:
        if not upper.ok:
            message = (
                f"takes only {seconds(upper.runtime_ms)}, and should take at least {upper.wanted:g} times "
                f"the limit of {seconds(limit_ms)}; add a harder test or lower the limit"
            )
            yield finding("loose-time-limit", paths[upper.solution], message)
