"""Writes a package's answer files from a solution's output."""

import shutil
from collections.abc import Container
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
    """Runs tests, and writes the output to the draft of one that is `unanswered` or whose answer it fails."""

    def __init__(self, drafts: dict[str, Path], unanswered: Container[str]) -> None:
        super().__init__()
        self._drafts = drafts
        self._unanswered = unanswered

    def find(self, candidate: Candidate, test: Test, time_ms: int) -> None:
        return None

    def run(self, candidate: Candidate, test: Test, time_ms: int, cancel: Cancel | None = None) -> RunResult:
        if test.name not in self._unanswered:
            result = candidate.run(test, time_ms, cancel)
            if result.verdict != "WA" or test.name not in self._drafts:
                return result
        assert isinstance(candidate, Executable)
        result, output = candidate.execute(test, content(test.input), time_ms, cancel)
        self._drafts[test.name].write_bytes(output)
        return result


def write_answers(
    engine: Engine,
    package: Package,
    source: Source,
    options: JudgingOptions,
    report: Report,
    work: Path,
    replacing: bool = False,
) -> tuple[Judgement, list[Path]]:
    """Judge the tests that have answers, and answer the others. Write nothing unless all of that goes well.

    With `replacing`, an answer that the output fails against is replaced too, unless a rule generates it.
    """
    problem = package.problem
    if package.zipped:
        raise InputError(f"cannot write answers into {package.path}; unzip it first")
    if problem.output_only or problem.interactor or problem.limits.passes > 1:
        raise InputError(f"a solution's output is not an answer file in {problem.slug}; write them by hand")
    tests = {test.name: test for test in problem.root.tests() if test.sample or not options.samples_only}
    held = [name for name in tests if replacing and package.origins[name].answer not in package.generated]
    open_names = [name for name in dict.fromkeys([*package.unanswered, *held]) if name in tests]
    drafts = {name: work / f"answer-{index}" for index, name in enumerate(open_names)}
    # Each gets an answer file of its own, which keeps tests with equal inputs from being run as one.
    for name, draft in drafts.items():
        own, answer = draft.with_suffix(".old"), tests[name].answer
        if answer:
            shutil.copyfile(answer.path, own)
        tests[name] = replace(tests[name], answer=File(path=str(own), size=answer.size if answer else 0))
    flat = replace(problem, root=Group(name="", children=tuple(tests.values())), scored=False)
    judgement = engine.judge(flat, source, options, report, _Drafting(drafts, package.unanswered))
    if judgement.verdict != "AC":
        return judgement, []
    made = {
        Path(package.folder, package.origins[name].answer): at for name, at in drafts.items() if at.exists()
    }
    for path, draft in made.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("rb") as output, path.open("wb" if replacing and path.exists() else "xb") as file:
            shutil.copyfileobj(output, file)
    return judgement, list(made)
