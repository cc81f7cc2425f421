"""Filling in a package's missing answer files from a solution's output."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from judged.errors import InputError
from judged.judging.candidate import Candidate, Executable
from judged.judging.checkers import content
from judged.judging.engine import Engine, Report
from judged.judging.known import KnownResults
from judged.judging.results import Judgement, JudgingOptions, RunResult
from judged.packages.model import File, Group, Package, Test
from judged.sandbox import Cancel
from judged.source import Source


class _Drafting(KnownResults):
    """Runs the tests that have a draft with no checker, and writes their output there."""

    def __init__(self, drafts: dict[str, Path]) -> None:
        super().__init__()
        self._drafts = drafts

    def find(self, candidate: Candidate, test: Test, time_ms: int) -> None:
        return None

    def run(self, candidate: Candidate, test: Test, time_ms: int, cancel: Cancel | None = None) -> RunResult:
        if test.name not in self._drafts:
            return candidate.run(test, time_ms, cancel)
        assert isinstance(candidate, Executable)
        result, output = candidate.execute(test, content(test.input), time_ms, cancel)
        self._drafts[test.name].write_bytes(output)
        return result


def write_answers(
    engine: Engine, package: Package, source: Source, options: JudgingOptions, report: Report, work: Path
) -> tuple[Judgement, list[Path]]:
    """Judge the tests that have answers, and run the others. Write nothing unless all of that goes well."""
    problem = package.problem
    if package.zipped:
        raise InputError(f"cannot write answers into {package.path}; unzip it first")
    if problem.output_only or problem.interactor or problem.limits.passes > 1:
        raise InputError(f"a solution's output is not an answer file in {problem.slug}; write them by hand")
    tests = {test.name: test for test in problem.root.tests() if test.sample or not options.samples_only}
    drafts = {
        name: work / f"answer-{index}" for index, name in enumerate(package.unanswered) if name in tests
    }

    # Each draft stands in as its test's answer, which also keeps tests with equal inputs apart.
    for name, draft in drafts.items():
        tests[name] = replace(tests[name], answer=File(path=str(draft), size=0))
    flat = replace(problem, root=Group(name="", children=tuple(tests.values())), scored=False)
    judgement = engine.judge(flat, source, options, report, _Drafting(drafts))
    if judgement.verdict != "AC":
        return judgement, []
    written = [Path(package.folder, package.origins[name].answer) for name in drafts]
    for draft, path in zip(drafts.values(), written, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("rb") as output, path.open("xb") as answer:
            shutil.copyfileobj(output, answer)
    return judgement, written
