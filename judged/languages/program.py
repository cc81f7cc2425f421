"""A built program, and the command that runs it under given limits."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from judged.languages import commands
from judged.languages.cache import Entry
from judged.languages.commands import Variables
from judged.sandbox import MIB, Command, Content, Limits, Outcome


class Recipe(Struct, frozen=True, kw_only=True):
    """How to start a program."""

    run: str
    env: dict[str, str]
    variables: Variables
    toolchain: tuple[str, ...]
    data: tuple[str, ...] = ()
    out_of_memory: str | None = None


class Program:
    def __init__(
        self,
        key: str,
        fingerprint: str,
        recipe: Recipe,
        build: Callable[[], Entry],
        support: Callable[[], Entry | None] = lambda: None,
    ) -> None:
        self.key = key  # the same for the same files, toolchain and flags
        self.fingerprint = fingerprint
        self._recipe = recipe
        self._build = build
        self._find_support = support
        self._built = build()
        self._support = support()
        self._next_check = 0.0
        self._starts: dict[int, tuple[tuple[str, ...], dict[str, str]]] = {}

    def command(
        self,
        limits: Limits,
        args: Sequence[str] = (),
        files: Mapping[str, Content] | None = None,
        collect: Sequence[str] = (),
    ) -> Command:
        if time.monotonic() >= self._next_check:
            self._keep_cached()
        argv, env = self._start(limits.memory_bytes // MIB)
        data = {name: Path(self._built.folder, name) for name in self._recipe.data}
        return Command(
            argv=(*argv, *args),
            limits=limits,
            env=env,
            toolchain=self._recipe.toolchain,
            program=self._built.folder,
            support=self._support.folder if self._support else None,
            files={**data, **(files or {})},
            collect=tuple(collect),
        )

    def ran_out_of_memory(self, outcome: Outcome) -> bool:
        """Whether the run hit its memory limit, or its runtime gave up for want of memory."""
        if outcome.out_of_memory:
            return True
        pattern = self._recipe.out_of_memory
        return bool(pattern and outcome.exit_code != 0 and re.search(pattern.encode(), outcome.stderr))

    def _keep_cached(self) -> None:
        """A daemon can hold a program for longer than the cache does."""
        if not self._built.touch():
            self._built = self._build()
        if self._support and not self._support.touch():
            self._support = self._find_support()
            self._starts = {}
        self._next_check = time.monotonic() + 1

    def _start(self, memory_mib: int) -> tuple[tuple[str, ...], dict[str, str]]:
        starts = self._starts
        if memory_mib not in starts:
            variables = {
                **self._recipe.variables,
                **commands.variables_for(memory_mib),
                **(self._support.notes if self._support else {}),
                "entry": (self._built.notes.get("entry", ""),),
            }
            argv = commands.argv(self._recipe.run, variables)
            starts[memory_mib] = argv, commands.environment(self._recipe.env, variables)
        return starts[memory_mib]
