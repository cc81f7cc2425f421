"""`--watch`: do something again whenever files change."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from judge.terminal import on_terminal, plain, styled
from judged.errors import InputError


def keep_watching(paths: list[Path], action: Callable[[], object], ignored: Path | None = None) -> NoReturn:
    """Acts now and after each change, until Ctrl-C. A change to `ignored`, its own output, is none.

    Bad input, such as a half-saved file, is reported and waits for the next change.
    """
    from watchfiles import watch

    while True:
        seen = _snapshot(paths, ignored)
        if on_terminal():
            print("\x1b[H\x1b[2J", end="")
        try:
            action()
        except InputError as error:
            print(f"judge: {plain(str(error))}", file=sys.stderr)
        print(styled("Watching for changes; Ctrl-C ends it.", "dim"), flush=True)
        while _snapshot(paths, ignored) == seen:
            # Editors replace a file, so its folder is watched. The timeout catches the targets of links.
            folders = {os.path.dirname(os.path.abspath(file)) for file in (*map(str, paths), *seen)}
            with suppress(FileNotFoundError):
                present = filter(os.path.isdir, folders)
                next(watch(*present, recursive=False, rust_timeout=2000, yield_on_timeout=True))


def _snapshot(paths: list[Path], ignored: Path | None) -> dict[str, tuple[int, int, int]]:
    states = {}
    for file in _files(paths):
        with suppress(OSError):
            status = os.stat(file)
            states[file] = status.st_ino, status.st_size, status.st_ctime_ns
    own = ignored and ignored.resolve()
    return {file: state for file, state in states.items() if not own or Path(file).resolve() != own}


def _files(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        if not path.is_dir():
            yield str(path)
        for folder, folders, files in os.walk(path):
            folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
            wanted = (name for name in files if name == ".timelimit" or not name.startswith("."))
            yield from (os.path.join(folder, name) for name in wanted)
