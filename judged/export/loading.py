"""A package with nothing left to work out: its tests are generated, and its time limit is stated."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.folders import cache_folder
from judged.generate import load_whole
from judged.judging.engine import Engine
from judged.judging.timelimit import infer_time_limit, with_time_limit
from judged.languages import profiles_for
from judged.packages.model import Package
from judged.sandbox import Sandbox


def load_timed(
    path: Path, work: Path, say: Callable[[str], None], time_ms: int | None = None, needed: bool = True
) -> Package:
    """The package with its own time limit, or else `time_ms`, or else the one that its solutions give.

    Unless the limit is `needed`, a failure to infer it is only said, and tests may lack their answers.
    """
    package = load_whole(path, work, unanswered=not needed)
    problem = package.problem
    if problem.limits.time_ms or problem.output_only:
        return package
    try:
        if time_ms is None:
            with Sandbox() as sandbox:
                time_ms = infer_time_limit(
                    Engine(sandbox, cache_folder(), profiles=profiles_for(path)),
                    package,
                    lambda: say(f"{problem.slug} states no time limit, so its solutions are being timed"),
                )
    except (InputError, JudgeError) as error:
        if needed:
            raise
        say(f"warning: the time limit is left out: {error}")
        return package
    return replace(package, problem=with_time_limit(problem, time_ms))
