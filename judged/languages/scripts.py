"""Checkers, validators and graders that bring their own `build` or `run` script."""

import os
import re
from contextlib import suppress

from msgspec import structs

from judged.images.roots import environment
from judged.languages.cache import FolderCache, Made
from judged.languages.compiler import BuildLimits, CompileError, build_command, run_compiler
from judged.languages.detection import extension
from judged.languages.layout import check_tree, checked_name
from judged.languages.profile import Profiles
from judged.languages.program import Program, Recipe
from judged.languages.toolchains import MissingToolchain, Toolchain, toolchain
from judged.memo import key_of
from judged.sandbox import SYSTEM_PATH, Sandbox
from judged.source import Source

_PROMISED = ("python3", "c", "cpp")  # the package format lets any script count on these
# Only regular files come back from the sandbox, and `build` may leave `run` as a link.
_BUILD = "./build && if [ -L run ]; then cp -L run .run && mv .run run; fi"


def has_scripts(source: Source) -> bool:
    """Whether the source says itself how it is built or run."""
    return "build" in source.files or "run" in source.files


def build_scripted(
    sandbox: Sandbox, cache: FolderCache, profiles: Profiles, source: Source, limits: BuildLimits
) -> Program:
    """Runs `build` in the sandbox, if there is one. The program is then `run`."""
    files = {checked_name(name): _unix_script(name, content) for name, content in source.files.items()}
    check_tree(files)
    tools, path = _toolchains(files, profiles, sandbox)
    limits = structs.replace(limits, idle_seconds=limits.seconds)  # the jury's script may sleep
    env = {"PATH": path}

    def make() -> Made:
        built = files
        if "build" in files:
            argv = ("/bin/sh", "-c", _BUILD)
            command = build_command(argv, files, limits, env=env, tools=tools, output=".")
            built = run_compiler(sandbox, command)
        if "run" not in built:
            raise CompileError("The build script left no file called run.")
        if not built["run"].startswith((b"#!", b"\x7fELF")):
            built = built | {"run": b"#!/bin/sh\n" + built["run"]}
        return built, {}

    key = key_of(tools.fingerprint, files)
    recipe = Recipe(run="{program}/run", env=env, variables={}, tools=tools)
    return Program(key, recipe, lambda: cache.get(key_of(key, tools.key, limits), make))


def _unix_script(name: str, content: bytes) -> bytes:
    """A checkout on Windows ends lines in CRLF, which neither the kernel nor a shell takes."""
    is_script = content.startswith(b"#!") or (name in ("build", "run") and b"\0" not in content)
    return content.replace(b"\r\n", b"\n") if is_script else content


def _toolchains(files: dict[str, bytes], profiles: Profiles, sandbox: Sandbox) -> tuple[Toolchain, str]:
    """The installed languages that the scripts may call, as one toolchain, and a PATH that leads to them."""
    suffixes = set(map(extension, files))
    words = set(
        re.findall(rb"[\w+]+", files.get("build", b"")[:65536] + b" " + files.get("run", b"")[:65536])
    )
    found = []
    for language in profiles.values():
        called = any(command.encode() in words for command in language.tools.values())
        if called or language.id in _PROMISED or suffixes.intersection(language.extensions):
            with suppress(MissingToolchain):
                found.append(toolchain(language, sandbox))
    # A script sees one root: the image that all profiles are in, or else the host's.
    places = {(language.image, language.archive) for language in profiles.values()}
    image, archive = places.pop() if len(places) == 1 else ("", "")
    image, archive = (found[0].image, found[0].archive) if image and found else (image, archive)
    found = [tools for tools in found if tools.image == image]
    fingerprint = key_of(image, [tools.fingerprint for tools in found])[:16]
    paths = tuple(sorted({path for tools in found for path in tools.paths}))
    joined = Toolchain("", fingerprint, key_of(fingerprint, paths), {}, paths, image, archive)
    if root := joined.root():
        return joined, environment(root).get("PATH", SYSTEM_PATH)
    folders = [f"{path}/bin" for tools in found for path in tools.paths if os.path.isdir(f"{path}/bin")]
    return joined, ":".join([*folders, SYSTEM_PATH])
