"""Moving a problem's files, as into a store."""

from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec.structs import asdict, replace

from judged.packages.model import File, Problem, Value


def map_files(problem: Problem, function: Callable[[File], File]) -> Problem:
    """The problem with every file replaced. `function` is called once for each distinct file."""
    once = cache(function)

    def visit(value: Any) -> Any:
        if isinstance(value, File):
            return once(value)
        if isinstance(value, Value):
            return replace(value, **visit(asdict(value)))
        if isinstance(value, dict):
            return value | {key: visit(each) for key, each in value.items() if each and type(each) is not str}
        return tuple(map(visit, value)) if isinstance(value, tuple) else value

    mapped: Problem = visit(problem)
    return mapped
