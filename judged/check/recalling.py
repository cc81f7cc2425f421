"""The jury's solutions mostly print the same, so the checker need rule only once on each distinct output."""

import hashlib
from collections.abc import Hashable

from msgspec.structs import replace

from judged.judging.checkers import Checker, Ruling
from judged.judging.schedule import work_of
from judged.languages import Program
from judged.packages.model import Problem, Test
from judged.sandbox import Cancel, Content, Sandbox
from judged.source import Source

Rulings = dict[tuple[Hashable, bytes], Ruling]


class RecallingChecker(Checker):
    def __init__(
        self, sandbox: Sandbox, problem: Problem, built: list[tuple[Source, Program]], rulings: Rulings
    ) -> None:
        super().__init__(sandbox, problem, built)
        self._rulings = rulings

    def check(
        self,
        test: Test,
        output: bytes,
        given: Content | None = None,
        feedback: dict[str, bytes] | None = None,
        cancel: Cancel | None = None,
    ) -> Ruling:
        # Tokens are compared as fast as they are hashed, and a later pass has more to go by than the test.
        if not self.problem.checkers or self.problem.limits.passes > 1:
            return super().check(test, output, given, feedback, cancel)
        key = work_of(test), hashlib.sha256(output).digest()
        if key not in self._rulings:
            self._rulings[key] = replace(super().check(test, output, given, feedback, cancel), feedback={})
        return self._rulings[key]
