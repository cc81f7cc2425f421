"""Language profiles: the shipped TOML files, with the admin's laid over them."""

import os
import re
import shlex
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from judged.errors import InputError
from judged.folders import config_folders
from judged.memo import key_of, remembered

_SHIPPED = Path(__file__).parents[1] / "profiles" / "languages"
_Table = dict[str, Any]


class Support(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Files that are made once per toolchain and speed up every build or run."""

    build: str
    files: dict[str, str] = {}  # what `build` reads
    variables: dict[str, str] = {}  # these replace the profile's once the files exist
    wanted_by: str = ""  # a pattern for the sources that gain enough to count towards `after`
    after: int = 2  # how many builds go without, before making the files pays
    header_sets: tuple[str, ...] = ()  # for other sources: standard headers to precompile, the best first
    header_variables: dict[str, str] = {}  # as `variables`, for a build that has one of those


class WarmStart(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to start a compiler ahead, as `warm.py` expects it."""

    replaces: str  # the words of `compile` that name the compiler; its arguments follow them
    by: str
    sample: str  # which of the support's `files` it warms up on


class OutOfMemory(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a runtime says that it has run out of memory."""

    stderr: str
    thrown_by: str | None = None  # a pattern for sources that raise the same error by hand


class Language(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One profile: how to find a language's tools, and to build and run a program with them."""

    id: str
    name: str
    extends: str | None = None
    aliases: tuple[str, ...] = ()
    extensions: Annotated[tuple[str, ...], Meta(min_length=1)]
    headers: tuple[str, ...] = ()  # extensions of files that only the compiler reads
    time_multiplier: Annotated[float, Meta(gt=0, le=100)] = 1.0
    extra_memory_mib: Annotated[int, Meta(ge=0)] = 0

    tools: dict[str, str]  # variable: command on PATH
    probe: str = ""  # a shell script that prints more variables, and `version`
    paths: tuple[str, ...] = ()  # globs of further host paths that the tools read
    install: str = ""  # the Debian package, for messages

    image: str = ""  # the tools are in this image and not on the host: its name, or its digest
    archive: str = ""  # the judge's own note of where that image's file is

    variables: dict[str, str] = {}
    env: dict[str, str] = {}  # of runs
    build_env: dict[str, str] = {}
    compile: str
    run: str
    shown_flags: str = ""  # the compiler's options as contestants are told them; by default, {flags}
    sanitize: str = ""  # in place of `compile`, for a program whose crashes name their line
    sanitize_env: dict[str, str] = {}
    runs_code: bool | str = True  # whether `compile` may run a source's code, or a pattern for where it may
    interpreted: bool = False  # the sources are the program, and `compile` only checks them
    utf8_only: bool = False  # the compiler refuses other bytes even in a comment, so they are read as Latin-1
    files: dict[str, str] = {}  # added to every program
    entry: Literal["linker", "file", "class"] = "linker"  # what decides where a program starts
    main_pattern: str | None = None  # marks a source that can be the start
    imports: str | None = None  # a pattern whose groups name the other files that a source uses
    explain: dict[str, str] = {}  # by a pattern for the compiler's message, what to say instead
    reserved_names: str | None = None  # a pattern for file names that the compiler treats specially
    out_of_memory: OutOfMemory | None = None
    support: Support | None = None
    warm: WarmStart | None = None
    self_test: str  # a program that copies one line from its input to its output

    def __hash__(self) -> int:
        return hash(self.id)


Profiles = Mapping[str, Language]  # by id


def languages() -> dict[str, Language]:
    """Every profile by id, whether or not its toolchain is installed."""
    # The daemon asks at every submission, so the memo goes by the cheap strings behind the config folders.
    return _load(os.environ.get("XDG_CONFIG_HOME"), os.environ.get("HOME"))


def reload_languages() -> None:
    """Takes up edited profiles. A faulty one raises InputError, and those read before stay in use."""
    _load.__wrapped__()
    _load.cache_clear()


def sanitized(language: Language) -> Language:
    """The profile for `judge run --sanitize`, with the time and memory that the checks cost."""
    if not language.sanitize:
        raise InputError(f"--sanitize is for C and C++, not for {language.name}")
    return msgspec.structs.replace(
        language,
        compile=language.sanitize,
        env=language.env | language.sanitize_env,
        support=None,
        time_multiplier=5.0,
        extra_memory_mib=1024,
    )


def family(language: Language) -> list[Language]:
    """The language, then those that it is a variant of, as PyPy is of Python. C++ only borrows from C."""
    parent = languages().get(language.extends) if language.extends else None
    return [language, *(family(parent) if parent and parent.extensions[0] == language.extensions[0] else [])]


def codes(language: Language) -> list[str]:
    """What a problem may call the language, the closest name first."""
    return [code for kin in family(language) for code in (kin.id, kin.name.lower(), *kin.aliases)]


@cache
def _load(*_environment: str | None) -> dict[str, Language]:
    tables: dict[str, _Table] = {}
    origins: dict[str, Path] = {}
    folders = _SHIPPED, *(folder / "languages" for folder in config_folders())
    texts = {path: _read(path) for folder in folders for path in sorted(folder.glob("[!.]*.toml"))}
    # Parsing them all takes as long as several tests.
    key = key_of("profiles", *texts.values())
    parsed = remembered(key, list[_Table], lambda: [_parse(*item) for item in texts.items()])
    for path, table in zip(texts, parsed, strict=True):
        id = path.stem.lower()
        names = {key: table[key].lower() for key in ("extends", "entry") if isinstance(table.get(key), str)}
        tables[id] = _merge(tables.get(id, {}), table | names)
        origins[id] = path
    loaded = {}
    for id in sorted(tables, key=lambda id: ("extends" in tables[id], id)):  # a fault shows in its own file
        try:
            loaded[id] = msgspec.convert(_inherit(id, tables) | {"id": id}, Language)
            if origins[id].parent != _SHIPPED:
                _check(loaded[id])
        except (msgspec.ValidationError, ValueError, re.error) as error:
            raise InputError(f"{origins[id]}: {error}") from None
    return dict(sorted(loaded.items()))


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def _parse(path: Path, text: str) -> _Table:
    import tomllib

    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _merge(base: _Table, changes: _Table) -> _Table:
    merged = base | changes
    for key in base.keys() & changes.keys():
        if isinstance(base[key], dict) and isinstance(changes[key], dict):
            merged[key] = _merge(base[key], changes[key])
    return merged


def _inherit(id: str, tables: dict[str, _Table]) -> _Table:
    parent = tables[id].get("extends")
    if not isinstance(parent, str):
        return tables[id]
    others = {other: table for other, table in tables.items() if other != id}
    if parent not in others:
        raise ValueError(f"`extends` names {parent!r}, which is no other profile")
    not_inherited: _Table = {"aliases": []} | ({"runs_code": True} if "compile" in tables[id] else {})
    return _merge(_inherit(parent, others) | not_inherited, tables[id])


def _check(language: Language) -> None:
    """Finds an admin's slips now, and not in the middle of a contest."""
    patterns = [language.main_pattern, language.reserved_names, language.imports, *language.explain]
    commands = [language.compile, language.run, *language.variables.values()]
    if isinstance(language.runs_code, str):
        patterns.append(language.runs_code)
    if language.out_of_memory:
        patterns += [language.out_of_memory.stderr, language.out_of_memory.thrown_by]
    if language.support:
        patterns.append(language.support.wanted_by)
        commands += [language.support.build, *language.support.variables.values()]
    for pattern in filter(None, patterns):
        re.compile(pattern.encode())
    for command in commands:
        shlex.split(command)
    if not (language.compile.strip() and language.run.strip()):
        raise ValueError("`compile` and `run` cannot be empty")
    if language.warm and not (language.support and language.warm.sample in language.support.files):
        raise ValueError("`warm.sample` must be one of `support.files`")
    if language.archive:
        raise ValueError("unknown field `archive`")
    if not all(extension.startswith(".") for extension in language.extensions):
        raise ValueError("each of `extensions` starts with a dot")
