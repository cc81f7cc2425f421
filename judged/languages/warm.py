"""Compilers that are started and warmed up ahead, for the languages whose compiler is slow to start.

After a build in such a language, the next compiler is started in a sandbox of its own as soon as the machine
has time. It compiles the profile's sample, and then waits at a pipe. It takes one source and ends, or ends
unused after a few minutes. Only its successes count: any other build is done again in the usual way.
"""

import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from judged.errors import JudgeError
from judged.folders import work_folder
from judged.languages.commands import Variables, argv, words
from judged.languages.compiler import OUT, products
from judged.languages.profile import Language
from judged.memo import key_of
from judged.sandbox import PROGRAM, Cancel, Cancelled, Command, Outcome, Sandbox

_WAIT_MS = 300_000  # for a source
_PATIENCE_SECONDS = 15  # with a source; a build that takes longer is one for the usual limits to rule on
_MOST_WAITING = 2
_SAMPLES = ".warm"  # the folder in which it warms up, and which it then removes


def compile_warm(
    sandbox: Sandbox, language: Language, variables: Variables, usual: Command
) -> dict[str, bytes] | None:
    """What the usual command would make, if a compiler was waiting and could make it. Starts the next one."""
    if not (language.warm and usual.support and sandbox.can_run_aside):
        return None
    if usual.limits.cpu_ms < 2000 * _PATIENCE_SECONDS or not (ahead := _ahead(language, variables, usual)):
        return None
    command, first_argument = ahead
    key, outcome = (sandbox, key_of(command)), None
    with _lock:
        pipe = _waiting[key].connect() if key in _waiting else None
        compiler = None if pipe is None else _waiting.pop(key)
    if compiler and pipe is not None:
        outcome = compiler.finish(pipe, usual.files, usual.argv[first_argument:])
    with _lock:
        if key not in _waiting or not _waiting[key].is_alive():
            _waiting.pop(key, None)
            while len(_waiting) >= _MOST_WAITING:
                _waiting.pop(next(iter(_waiting))).cancel.set()
            _waiting[key] = _WaitingCompiler(sandbox, command)
            _waiting[key].start()
    return products(outcome) if outcome and outcome.exit_code == 0 and not outcome.stopped else None


class _WaitingCompiler(threading.Thread):
    def __init__(self, sandbox: Sandbox, command: Command) -> None:
        super().__init__(daemon=True)
        self.cancel = Cancel()
        self._sandbox, self._command = sandbox, command
        self._pipe: Path | None = None
        self._outcome: Outcome | None = None

    def run(self) -> None:
        with suppress(Cancelled, JudgeError, OSError), work_folder() as work:
            (shown := work / "shown").mkdir()
            os.mkfifo(pipe := shown / "source")
            shown.chmod(0o755)
            pipe.chmod(0o644)
            self._pipe = pipe
            self._outcome = self._sandbox.run_aside(replace(self._command, program=str(shown)), self.cancel)

    def connect(self) -> int | None:
        """The pipe's writing end, once the compiler is warm and waits at the other."""
        with suppress(OSError):
            return os.open(self._pipe, os.O_WRONLY | os.O_NONBLOCK) if self._pipe else None
        return None

    def finish(self, pipe: int, files: Mapping[str, object], arguments: Iterable[str]) -> Outcome | None:
        """Hands over the files, then an empty name, then the arguments, each with its length before it."""
        parts = [
            part for name, text in files.items() if isinstance(text, bytes) for part in (name.encode(), text)
        ]
        parts += [b"", *map(str.encode, arguments)]
        timer = threading.Timer(_PATIENCE_SECONDS, self.cancel.set)
        timer.start()
        try:
            os.set_blocking(pipe, True)
            with suppress(OSError), open(pipe, "wb") as stream:
                stream.write(b"".join(len(part).to_bytes(4) + part for part in parts))
            self.join()
        finally:
            timer.cancel()
            self.cancel.set()
        return self._outcome


_lock = threading.Lock()
_waiting: dict[tuple[Sandbox, str], _WaitingCompiler] = {}  # of the whole process, the oldest first


def _ahead(language: Language, variables: Variables, usual: Command) -> tuple[Command, int] | None:
    """The command that starts a compiler ahead, and where in the usual one the compiler's arguments begin.

    None if an admin's `compile` does not start the compiler in the way that `warm` knows.
    """
    assert language.warm and language.support
    sample = f"{_SAMPLES}/{language.warm.sample}"
    warming = argv(language.compile, {**variables, "sources": (sample,), "out": (f"{_SAMPLES}/{OUT}",)})
    start = words(language.warm.replaces, variables)
    place = next((n for n in range(len(warming)) if warming[n : n + len(start)] == start), None)
    if place is None:
        return None
    command = replace(
        usual,
        argv=(
            *warming[:place],
            *words(language.warm.by, variables),
            f"{PROGRAM}/source",
            _SAMPLES,
            *warming[place + len(start) :],
        ),
        limits=replace(usual.limits, wall_ms=_WAIT_MS, idle_ms=None),
        files={sample: language.support.files[language.warm.sample].encode(), f"{_SAMPLES}/{OUT}/": b""},
    )
    return command, place + len(start)
