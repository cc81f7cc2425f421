"""A generator's source, from a package's generators/ or from a path that the user gave."""

import os
import posixpath
import re
import shlex
from pathlib import Path

from msgspec.structs import replace

from judged.packages import read_source
from judged.packages.programs import C_FAMILY, SCRIPTS, Programs, is_code
from judged.source import Source


def in_package(programs: Programs, name: str, parts: list[str]) -> Source:
    """The program `name` in generators/, or at /path. If it has `parts`, it consists of those."""
    reader = programs.reader
    path = posixpath.normpath(name[1:] if name.startswith("/") else f"generators/{name}")
    if parts:
        paths = [posixpath.normpath(f"generators/{part}") for part in parts]
        files = {name: text for part in paths for name, text in programs.files(part).items()}
        return _runnable(Source(files, name=path), posixpath.basename(paths[0]))
    source = programs.helper(path)
    if reader.is_folder(path):
        starts = sorted(
            filter(is_code, source.files), key=lambda file: ("main" not in file[:6].lower(), file)
        )
        main = starts[0] if starts else ""
        if main.endswith(".py") and not source.files.keys() & SCRIPTS:  # it may look at its own path
            own = posixpath.basename(path)
            source = replace(source, files={f"{own}/{name}": text for name, text in source.files.items()})
            main = f"{own}/{main}"
        return _runnable(source, main)
    main = posixpath.basename(path)
    if not is_code(main) and is_code(real := posixpath.basename(reader.locate(path))):
        source = replace(source, files={real: source.files[main]})  # a link that drops the extension
        main = real
    return _runnable(source, main)


def on_host(path: Path) -> Source:
    """The program at `path`, with the headers or modules beside it that it names, such as testlib.h."""
    source = read_source(path)
    if text := source.files.get(source.name):
        python = source.name.endswith(".py")
        beside = (
            path.parent.glob("*.py" if python else "*.h") if python or source.name.endswith(C_FAMILY) else ()
        )
        uses = rb"(?m)^\s*(?:from|import)\b.*\b%b\b" if python else rb'include\s*["<]%b\.h'
        used = (other for other in beside if re.search(uses % re.escape(os.fsencode(other.stem)), text))
        source = replace(source, files={other.name: other.read_bytes() for other in used} | source.files)
    return _runnable(source, source.name)


def _runnable(source: Source, main: str) -> Source:
    """A generator that starts at the file `main`. A shell script gets the `run` script that builds need."""
    if source.files.keys() & SCRIPTS or main not in source.files:
        return source
    if main.endswith((".sh", ".bash")) or (not is_code(main) and source.files[main].startswith(b"#!")):
        shell = "" if source.files[main].startswith(b"#!") else "bash "
        run = f'#!/bin/sh\nexec {shell}"${{0%/*}}"/{shlex.quote(main)} "$@"\n'
        return replace(source, files=source.files | {"run": run.encode()})
    return replace(source, entry=main) if main.endswith((".py", ".js", ".rb")) else source
