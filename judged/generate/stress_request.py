"""What `judge stress` is asked to try: the user's programs and command, or else the package's rules."""

import os
import re
import shlex
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import InputError
from judged.generate.bapctools import WRITTEN
from judged.generate.plan import SEED, TestPlan, TestRule
from judged.generate.programs import on_host
from judged.generate.runner import has_no_answers
from judged.judging.engine import Engine
from judged.packages import read_source
from judged.packages.model import Package
from judged.source import Source


class StressRequest(Struct, frozen=True, kw_only=True):
    """What the user named. The package supplies each part that is None."""

    source: Source | None = None
    reference: Source | None = None
    rules: list[TestRule]
    generator: Source | None = None  # of the one rule, unless it is one of the package's
    seconds: float


def read_request(
    engine: Engine,
    package: Package,
    plan: TestPlan | None,
    paths: tuple[Path | None, Path | None],
    command: str | None,
    seconds: float,
) -> StressRequest:
    """Reads the source and the reference at `paths`, and the generator that `command` starts."""
    if package.problem.output_only:
        raise InputError("an output-only problem has no programs to stress")
    source, reference = (replace(read_source(path), name=str(path)) if path else None for path in paths)
    if reference and has_no_answers(package.problem):
        raise InputError("--reference has no use here: this problem's interactor or checker needs no answers")
    rules, generator = (
        (_seeded_rules(plan), None) if command is None else _typed(engine, package, plan, command)
    )
    if not rules:
        raise InputError("the package has no command with a {seed}; give --generator 'gen.py {seed}'")
    return StressRequest(
        source=source, reference=reference, rules=rules, generator=generator, seconds=seconds
    )


def _seeded_rules(plan: TestPlan | None) -> list[TestRule]:
    """The package's commands that take a seed, each once. testlib seeds itself from any further argument."""
    rules = [rule for rule in plan.rules if rule.judged and rule.generator] if plan else []
    if plan and plan.origin.endswith(".xml"):
        rules = [replace(rule, args=(*rule.args, "{seed}")) for rule in rules if not rule.written]
    seeded = [
        rule for rule in reversed(rules) if any(map(SEED.search, rule.args)) and ".in" not in rule.given
    ]
    return list({rule.command(0): rule for rule in seeded}.values())[::-1]


def _typed(
    engine: Engine, package: Package, plan: TestPlan | None, command: str
) -> tuple[list[TestRule], Source | None]:
    """The user's command as a rule, with its generator unless that is one of the package's own."""
    try:
        name, *args = shlex.split(command)
    except ValueError:
        raise InputError(f"--generator takes a command such as 'gen.py {{seed}}', not {command!r}") from None
    if re.fullmatch(r"(python|pypy)[\d.]*|node|bash|sh", name) and args:  # as one would type it in a shell
        name, *args = args
    rule = TestRule(input="", answer="", generator=name, args=tuple(args), written=WRITTEN, solution="")
    places = (Path(name), Path(package.folder, name), Path(package.folder, "data", name))
    path = next(filter(os.path.lexists, places), None)
    if path is None and plan and plan.program:
        return [rule], None
    generator = on_host(path or Path(name))
    if "run" not in generator.files:  # its Python is the one that the user would run it with
        generator = replace(generator, language=engine.builder.detect(generator).id)
    return [rule], generator
