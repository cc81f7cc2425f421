"""Runs input validators, and reads what those of validation.h and testlib say of their bounds."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from judged.judging.checkers import helper_limits, with_server
from judged.judging.engine import Engine, build_limits
from judged.judging.excerpts import both_ends
from judged.judging.known import KnownResults, conditions
from judged.judging.results import RunResult
from judged.judging.verdicts import ending, unstarved
from judged.memo import key_of
from judged.packages import digest
from judged.packages.model import Finding, InputValidator, Problem, Test
from judged.sandbox import PROGRAM, Cancel, Content
from judged.source import Source

_BOUNDS_FILE = "bounds.txt"
_BOUNDS_FLAGS = (b"--constraints_file", b"--testOverviewLogFileName")  # validation.h's, and testlib's
_EXITS_0 = "exited with code 0, but only 42 means valid"

# The translation exits with 42 or 43. It holds a whole library, so it is compiled here and not at each test.
_CTD_BUILD = b"""#!/bin/sh -e
python3 -B -S -m checktestdata --convert validate.py validate.ctd
python3 -B -S -c 'import py_compile; py_compile.compile("validate.py", "validate.pyc", doraise=True)'
rm -r checktestdata validate.py
"""
# It is started as a Python profile would, and not by `run`, so that a fork server can serve it.
_CTD_ARGV = ("/usr/bin/env", "python3", "-S", "-B", f"{PROGRAM}/.start")
_CTD_START = b"""def start():
    import marshal, sys
    with open(sys.argv[0].removesuffix(".start") + "validate.pyc", "rb") as file:
        return marshal.loads(file.read()[16:])
exec(start())
"""


class Validator:
    """A built input validator. Thread-safe. Making one raises CompileError or InputError if it cannot run."""

    def __init__(self, engine: Engine, problem: Problem, declared: InputValidator) -> None:
        source = _translated(declared.source) if declared.kind == "ctd" else declared.source
        self.declared = declared
        self._source = source
        self._sandbox = engine.sandbox
        self._limits = helper_limits(problem)
        self._program = engine.builder.build_helper(source, build_limits(problem))
        self._passes = 0 if declared.kind == "testlib" else 42
        known = (flag for flag in _BOUNDS_FLAGS if any(flag in text for text in source.files.values()))
        self._bounds_args = next(((flag.decode(), _BOUNDS_FILE) for flag in known), ())
        self.reports_bounds = bool(self._bounds_args)
        self._own_files: dict[str, Content] = {}  # the format has a validator run beside these
        if declared.kind == "program":
            self._own_files = {**source.files, **self._program.script_files()}
        self._shelf = key_of(self._program.key, self._passes, conditions(problem), self._sandbox.level)

    def run(
        self, test: Test, given: Content, cancel: Cancel | None = None, bounds: bool = False
    ) -> RunResult:
        """AC, or WA with the reason. With `bounds`, the message of an AC is the report on them."""
        files = self._own_files | {name: Path(file.path) for name, file in test.files.items()}
        extra = self._bounds_args if bounds else ()
        args = (*self.declared.args.get(test.name, ()), *extra)
        command = self._program.command(self._limits, args, files, collect=extra[1:])
        if self.declared.kind == "ctd":
            command = replace(command, argv=(*_CTD_ARGV, *args))
        command = with_server(command, self._source, args, owner="jury")
        outcome = unstarved(partial(self._sandbox.run, command, given, cancel), lambda ended: ended.starved)
        if outcome.exit_code == self._passes and not outcome.stopped:
            report = outcome.files.get(_BOUNDS_FILE, b"")[: 1 << 16]
            return RunResult(verdict="AC", message=report.decode(errors="replace"))
        if extra:  # it may take no such argument, and the verdict must not hang on one that we added
            return self.run(test, given, cancel)
        if outcome.exit_code == 0 and not outcome.stopped:
            return RunResult(verdict="WA", message=_EXITS_0)
        how = "rejects it" if outcome.exit_code == 43 else ending(outcome)
        said = both_ends(outcome.stderr or outcome.stdout).strip()
        return RunResult(verdict="WA", message=how + (said and f":\n{said}"))

    def remembered(
        self, known: KnownResults, test: Test, cancel: Cancel | None = None, junk: bytes | None = None
    ) -> RunResult:
        """As `run` on the test's input, or on `junk` in its place, but made only once."""
        files = {name: digest(file) for name, file in test.files.items()}
        key = key_of(self._shelf, junk or digest(test.input), self.declared.args.get(test.name, ()), files)
        run = partial(self.run, test, junk or Path(test.input.path), cancel, bounds=not junk)
        return known.remembered(self._shelf, key, run)

    def finding(self, result: RunResult, path: str, command: str = "") -> Finding:
        """Why the input at `path`, which `command` made, is not valid."""
        declared = self.declared
        if result.message != _EXITS_0:
            made = f"is made by `{command}`, and " if command else ""
            message = f"{made}{declared.name} {result.message}"
            return Finding(level="error", code="invalid-input", path=path, message=message)
        message = "exits with 0, but in this format a valid input is exit code 42"
        if any(b"testlib" in text for text in declared.source.files.values()):
            message += ". A stock testlib validator does that: end its main() with `return 42;`"
        return Finding(level="error", code="validator-exit-code", path=declared.path, message=message)


def _translated(script: Source) -> Source:
    """A checktestdata script as an ordinary validator. It is translated, like it is run, in the sandbox."""
    from importlib.resources import files

    [text] = script.files.values()
    modules = (module for module in files("checktestdata").iterdir() if module.name.endswith(".py"))
    translator = {f"checktestdata/{module.name}": module.read_bytes() for module in modules}
    return Source(
        {**translator, "validate.ctd": text, "build": _CTD_BUILD, "run": b"", ".start": _CTD_START},
        name=script.name,
    )


def unreached_bounds(reports: Iterable[str]) -> Iterator[str]:
    """A sentence for each bound that none of one validator's reports has as reached."""
    reached: dict[tuple[str, str, str], bool] = {}  # by place, name and side
    values: dict[tuple[str, str, str], set[str]] = {}
    for line in {line for report in reports for line in report.splitlines()}:
        if found := re.fullmatch(r'"(.+)":((?: m..-value-hit)*)', line):
            place, name = "", found[1]
            sides = [("min" in found[2], ""), ("max" in found[2], "")]
        elif found := re.fullmatch(r"(\S+) (.+) ([01]) ([01]) \S+ \S+ (\S+) (\S+)", line):
            place, name = found[1], found[2]
            sides = [(found[3] == "1", found[5]), (found[4] == "1", found[6])]
        else:
            continue
        for side, (hit, value) in zip(("lower", "upper"), sides, strict=True):
            reached[place, name, side] = reached.get((place, name, side), False) or hit
            values.setdefault((place, name, side), set()).add(value)
    for key in sorted(key for key, hit in reached.items() if not hit):
        value = min(values[key]) if len(values[key]) == 1 else ""
        yield f"no test reaches the {key[2]} bound of {key[1]}" + (value and f", which is {value}")
