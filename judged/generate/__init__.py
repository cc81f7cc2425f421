"""Tests that a package describes but does not hold, and the search for inputs that break a solution.

    bapctools, polygon, script   read one way of describing tests into a `plan`: a rule for each test
    programs                     reads a generator's source
    generation                   follows the rules: make the input, validate it, answer it
    overlay                      sets the results beside the files that the package holds
    runner                       runs the generators and the main solution, each once for the same content
    validators                   runs the input validators, for `judge check` too
    record                       writes the tests into the package, and notes which files it wrote
    stress                       reseeds the rules until a solution fails; `counterexamples` keeps that input
    stress_request               what the user asked it to try

Generated files stay in the cache. The package is read with them laid over it, so the formats' own readers
decide what they mean.
"""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from judged.folders import cache_folder
from judged.generate.plan import RECORD, OnProgress, TestPlan, is_needed, own_files, silently
from judged.judging.engine import Engine
from judged.languages import profiles_for
from judged.packages.loading import open_package, read_package
from judged.packages.model import Package
from judged.packages.reader import Reader
from judged.sandbox import Sandbox

_RULES = ("generators/generators.yaml", "generators.yaml")
_SCRIPTS = ("data/generator.sh", "data/generator", "data/generate.sh")


def load_whole(
    path: Path,
    work: Path,
    root: Path | None = None,
    *,
    engine: Engine | None = None,
    sandbox: Callable[[], Sandbox] = Sandbox,
    unanswered: bool = False,
    progress: OnProgress = silently,
) -> Package:
    """Load a package as `packages.load` does, with the tests that it lacks generated.

    With no `engine`, a `sandbox` is opened if something has to be generated.
    """
    reader = open_package(path, work, root)
    plan = read_plan(reader)
    if plan is None or not is_needed(reader, plan):
        return read_package(reader, work, unanswered=unanswered)
    from judged.generate.generation import generate

    with ExitStack() as stack:
        engine = engine or Engine(stack.enter_context(sandbox()), cache_folder(), profiles=profiles_for(path))
        generation = generate(engine, reader, plan, work, progress=progress)
    if generation.faults:
        first, *others = generation.faults
        more = f"\n`judge check` lists {len(others)} more" if others else ""
        raise reader.refusal(first.path, first.message + more)
    return generation.package(work, unanswered=unanswered)


def changes_to_ship(path: Path, work: Path) -> dict[str, str | None]:
    """The host files to add to a copy of a package, by path, so that nothing is left to generate in it.

    None marks a file to leave out: one that is out of date, or that describes the tests.
    """
    reader = open_package(path, work)
    plan = read_plan(reader)
    if plan is None or not is_needed(reader, plan):
        return {}
    left_out = {RECORD, plan.origin, *own_files(reader)} - {"problem.xml"}
    return {**dict.fromkeys(left_out), **load_whole(path, work).generated}


def read_plan(reader: Reader) -> TestPlan | None:
    """How the package says that its tests are made, if it does. Nothing is run."""
    if reader.exists("problem.xml") and not reader.exists("data/secret"):
        from judged.generate.polygon import read_commands

        return read_commands(reader)
    for path in filter(reader.exists, _RULES):
        from judged.generate.bapctools import read_rules

        return read_rules(reader, path)
    for path in filter(reader.exists, _SCRIPTS):
        if not reader.is_folder(path):
            return TestPlan(origin=path, script=True)
    return None
