"""A built program, and the command that runs it under given limits."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from judged.errors import JudgeError
from judged.images.roots import landmarks
from judged.languages import commands
from judged.languages.cache import CachedFolder
from judged.languages.commands import Variables
from judged.languages.compiler import CompileError
from judged.languages.toolchains import Toolchain
from judged.sandbox import MIB, Command, Content, Limits, Outcome

_SMALL_FILE = 64 << 10  # these travel as bytes, so that a thousand do not take a thousand descriptors


class Recipe(Struct, frozen=True, kw_only=True):
    """How to start a program."""

    run: str
    env: dict[str, str]
    variables: Variables
    tools: Toolchain
    data: dict[str, bytes] = {}  # the files for its working folder
    out_of_memory: str | None = None  # a pattern for its runtime's last words


class Program:
    """A build in the cache. If the cache loses or damages it, even in mid-run, it is built again."""

    def __init__(
        self,
        key: str,
        recipe: Recipe,
        build: Callable[[], CachedFolder],
        support: CachedFolder | None = None,
        remake_support: Callable[[], CachedFolder] | None = None,
    ) -> None:
        self.key = key  # the same for the same files, toolchain and flags
        self.fingerprint = recipe.tools.fingerprint
        self._recipe = recipe
        self._makers = (build, remake_support) if support and remake_support else (build,)
        self._folders = [build(), support] if support else [build()]
        notes = self._folders[0].notes
        self.entry = notes.get("chosen", "")  # the file or class that starts it, if there was a choice
        self._variables = {
            **recipe.variables,
            **(support.notes if support else {}),
            "entry": (notes.get("entry", ""),),
        }
        self._data: dict[str, Content] = {
            name: content if len(content) < _SMALL_FILE else Path(self._folders[0].path, name)
            for name, content in recipe.data.items()
        }
        self._root = recipe.tools.root()
        self._next_touch = 0.0
        self._starts: dict[int, tuple[tuple[str, ...], dict[str, str]]] = {}

    def command(
        self,
        limits: Limits,
        args: Sequence[str] = (),
        files: Mapping[str, Content] | None = None,
        collect: Sequence[str] = (),
    ) -> Command:
        """What the sandbox needs for one run. `files` go into its working folder, over the program's own."""
        if time.monotonic() >= self._next_touch:  # a daemon can hold a program for longer than the cache does
            self._next_touch = time.monotonic() + 1
            self._refresh()
        folders, marks = self._folders, landmarks(self._root)

        def repair() -> bool:
            nonlocal folders, marks
            if changed := any(folder.changed() for folder in folders) or marks != landmarks(self._root):
                self._refresh()
                folders, marks = self._folders, landmarks(self._root)
            return changed

        argv, env = self._start(limits.memory_bytes)
        return Command(
            argv=(*argv, *args),
            limits=limits,
            env=env,
            toolchain=self._recipe.tools.paths,
            root=self._root,
            program=folders[0].path,
            support=folders[1].path if len(folders) > 1 else None,
            files=_overlay(self._data, files or {}),
            collect=tuple(collect),
            repair=repair,
        )

    def script_files(self) -> dict[str, Content]:
        """All that a program with a `run` script consists of, once it is built. Empty for any other."""
        folder = Path(self._folders[0].path)
        paths = folder.rglob("*") if self._recipe.run == "{program}/run" else ()
        return {str(path.relative_to(folder)): path for path in paths if path.is_file()}

    def ran_out_of_memory(self, outcome: Outcome) -> bool:
        """Whether the run hit its memory limit, or its runtime gave up for want of memory."""
        if outcome.out_of_memory:
            return True
        pattern = self._recipe.out_of_memory
        return bool(pattern and outcome.exit_code != 0 and re.search(pattern.encode(), outcome.stderr))

    def _refresh(self) -> None:
        self._recipe.tools.root()
        try:
            self._folders = [
                make() if folder.changed() else folder
                for folder, make in zip(self._folders, self._makers, strict=True)
            ]
        except CompileError as error:
            raise JudgeError(f"The cache lost a build, which then failed: {error.message[:300]}") from None
        for folder in self._folders:
            folder.touch()

    def _start(self, memory_bytes: int) -> tuple[tuple[str, ...], dict[str, str]]:
        if memory_bytes not in self._starts:
            variables = {**self._variables, **commands.variables_for(memory_bytes // MIB)}
            argv = commands.argv(self._recipe.run, variables)
            self._starts[memory_bytes] = argv, commands.environment(self._recipe.env, variables)
        return self._starts[memory_bytes]


def _overlay(own: Mapping[str, Content], given: Mapping[str, Content]) -> dict[str, Content]:
    """Both sets of files, less any of the program's own that is in the way of a given file or folder."""

    def in_the_way(name: str) -> bool:
        return any(f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/") for other in given)

    return {name: own[name] for name in own if not in_the_way(name)} | dict(given)
