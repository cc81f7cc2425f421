"""Checkers, validators and graders that bring their own `build` or `run` script."""

import os
import re
from contextlib import suppress

from msgspec import structs

from judged.languages.cache import FolderCache, Made
from judged.languages.compiler import BuildLimits, CompileError, build_command, run_compiler
from judged.languages.detection import extension
from judged.languages.layout import check_tree, checked_name
from judged.languages.profile import languages
from judged.languages.program import Program, Recipe
from judged.languages.toolchains import MissingToolchain, toolchain
from judged.memo import key_of
from judged.sandbox import SYSTEM_PATH, Sandbox
from judged.source import Source

_PROMISED = ("python3", "c", "cpp")  # the package format lets any script count on these
# Only regular files come back from the sandbox, and `build` may leave `run` as a link.
_BUILD = "./build && if [ -L run ]; then cp -L run .run && mv .run run; fi"


def has_scripts(source: Source) -> bool:
    """Whether the source says itself how it is built or run."""
    return "build" in source.files or "run" in source.files


def build_scripted(sandbox: Sandbox, cache: FolderCache, source: Source, limits: BuildLimits) -> Program:
    """Runs `build` in the sandbox, if there is one. The program is then `run`."""
    files = {checked_name(name): _unix_script(name, content) for name, content in source.files.items()}
    check_tree(files)
    fingerprint, path, shown = _toolchains(files)
    limits = structs.replace(limits, idle_seconds=limits.seconds)  # the jury's script may sleep
    env = {"PATH": path}

    def make() -> Made:
        built = files
        if "build" in files:
            argv = ("/bin/sh", "-c", _BUILD)
            command = build_command(argv, files, limits, env=env, toolchain=shown, output=".")
            built = run_compiler(sandbox, command)
        if "run" not in built:
            raise CompileError("The build script left no file called run.")
        if not built["run"].startswith((b"#!", b"\x7fELF")):
            built = built | {"run": b"#!/bin/sh\n" + built["run"]}
        return built, {}

    key = key_of(fingerprint, files)
    recipe = Recipe(run="{program}/run", env=env, variables={}, toolchain=shown)
    return Program(key, fingerprint, recipe, lambda: cache.get(key_of(key, shown, limits), make))


def _unix_script(name: str, content: bytes) -> bytes:
    """A checkout on Windows ends lines in CRLF, which neither the kernel nor a shell takes."""
    is_script = content.startswith(b"#!") or (name in ("build", "run") and b"\0" not in content)
    return content.replace(b"\r\n", b"\n") if is_script else content


def _toolchains(files: dict[str, bytes]) -> tuple[str, str, tuple[str, ...]]:
    """The fingerprint, PATH and host paths of the installed languages that the scripts may call."""
    suffixes = set(map(extension, files))
    words = set(
        re.findall(rb"[\w+]+", files.get("build", b"")[:65536] + b" " + files.get("run", b"")[:65536])
    )
    fingerprints, folders = [], []
    shown: set[str] = set()
    for language in languages().values():
        called = any(command.encode() in words for command in language.tools.values())
        if called or language.id in _PROMISED or suffixes.intersection(language.extensions):
            with suppress(MissingToolchain):
                tools = toolchain(language)
                fingerprints.append(tools.fingerprint)
                shown.update(tools.paths)
                folders += [f"{path}/bin" for path in tools.paths if os.path.isdir(f"{path}/bin")]
    return key_of(fingerprints)[:16], ":".join([*folders, SYSTEM_PATH]), tuple(sorted(shown))
