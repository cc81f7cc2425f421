"""The report of `judge run`, as it unfolds."""

from judge.output import plain
from judge.views.judgement import case_row, print_judgement, print_stderr
from judge.views.progress import Progress
from judge.views.style import in_colour_of, styled
from judged.judging.results import Compiled, Detail, Event, Judgement
from judged.languages import languages
from judged.packages.model import Problem
from judged.words import VERDICT_NAMES, duration, size


class RunView:
    def __init__(self, progress: Progress, problem: Problem, source_name: str, own_input: bool) -> None:
        self._own_input = own_input
        self._progress = progress
        self._problem = problem
        self._source_name = source_name
        self._name_width = min(48, max((len(test.name) for test in problem.root.tests()), default=0))
        self._done = self._total = 0
        progress.say("Compiling…")

    def report(self, event: Event) -> None:
        if isinstance(event, Compiled):
            self._total = event.cases_total
            self._progress.row(self._heading(event), 0, self._total)
        elif not self._own_input:
            self._done += 1
            self._progress.row(case_row(event.case, self._name_width), self._done, self._total)

    def inferring(self) -> None:
        self._progress.say("Timing the jury's solutions to infer the time limit…")

    def finish(self, judgement: Judgement, time_ms: int | None) -> None:
        """`time_ms` is the problem's limit, where one was needed."""
        self._progress.say("")
        if not self._total:
            print(self._heading(Compiled(judgement.language, 0)))
        if self._own_input and judgement.cases and (detail := judgement.cases[0].detail):
            _print_own_run(judgement, detail)
        else:
            print_judgement(judgement)
        if time_ms and not self._problem.limits.time_ms:
            print(f"Time limit: {time_ms / 1000:g} s, inferred from the jury's solutions")
        print(styled(judgement.sandbox, "dim"))

    def _heading(self, compiled: Compiled) -> str:
        language = languages().get(compiled.language)
        parts = [self._source_name, language.name if language else "output only"]
        if compiled.time_limit_ms:
            stated = self._problem.limits.time_ms
            parts.append(f"{'' if stated else 'at least '}{compiled.time_limit_ms / 1000:g} s")
            parts.append(f"{compiled.memory_limit_mib} MiB")
        return " · ".join([styled(plain(self._problem.title), "bold"), *map(plain, parts)])


def _print_own_run(judgement: Judgement, detail: Detail) -> None:
    print("\n" + (plain(detail.output).removesuffix("\n") or styled("(no output)", "dim")))
    print_stderr(detail)
    ended = "Finished; the output was not checked"
    if judgement.verdict != "AC":
        ended = (
            f"{in_colour_of(judgement.verdict, VERDICT_NAMES[judgement.verdict])}: {plain(judgement.message)}"
        )
    print(f"\n{ended} · {duration(judgement.runtime_ms)} · {size(judgement.memory_kb)}")
