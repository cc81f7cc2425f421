"""Fills in a profile's commands and environments.

A command is split into words first, so that no value can become two words.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from functools import cache

from judged.errors import JudgeError
from judged.languages.profile import Language
from judged.sandbox import MIB, PROGRAM, SUPPORT, WORK, reservable_memory

# A string is a template from the profile. A tuple holds finished words, such as file names.
Variables = Mapping[str, str | tuple[str, ...]]

_VARIABLE = re.compile(r"\{([a-z_]+)\}")


def argv(template: str, variables: Variables) -> tuple[str, ...]:
    """One command, or a shell that runs the several that `&&` joins."""
    steps: list[list[str]] = [[]]
    for word in _words(template, variables):
        if word is None:
            steps.append([])
        else:
            steps[-1].append(word)
    if len(steps) == 1 and "/" in steps[0][0]:
        return tuple(steps[0])
    return "/bin/sh", "-c", " && ".join(map(shlex.join, steps)) + ' "$@"', "sh"


def words(template: str, variables: Variables) -> tuple[str, ...]:
    """A part of a command."""
    return tuple(word for word in _words(template, variables) if word is not None)


def environment(templates: Mapping[str, str], variables: Variables) -> dict[str, str]:
    """Environment variables with their values filled in."""
    return {name: _fill(template, variables) for name, template in templates.items()}


def variables_for(memory_mib: int) -> Variables:
    """The variables that every profile has: the sandbox's folders, and sizes that fit the memory limit."""
    folders = {"work": (WORK,), "program": (PROGRAM,), "support": (SUPPORT,)}
    sizes = sizes_for(reservable_memory(memory_mib * MIB) // MIB)
    return folders | {name: (str(size),) for name, size in sizes.items()}


def sizes_for(memory_mib: int) -> dict[str, int]:
    """The sizes of a runtime's heap and stack under a memory limit."""
    # A collector lets garbage pile up to its heap size, so the runtime's own needs must fit beside that.
    heap = max(memory_mib - 20 - memory_mib // 32, memory_mib // 2, 16)
    # Just below the process's stack limit, which is the memory limit. The JVM takes no more than 1 GiB.
    stack = max(min(memory_mib - 2, 1024), 1)
    young = min(heap // 8, 128)  # small, so that one array can fill most of the heap
    return {
        "heap_mib": heap,
        "young_mib": young,
        "young_bytes": young * MIB,
        "stack_mib": stack,
        "stack_kib": stack * 1024,
        "stack_bytes": stack * MIB,
    }


def _words(template: str, variables: Variables) -> Iterator[str | None]:
    for word in _split(template):
        if word == "&&":
            yield None
        elif whole := _VARIABLE.fullmatch(word):
            yield from _value(whole[1], variables)
        else:
            yield _fill(word, variables)


def _fill(text: str, variables: Variables) -> str:
    return _VARIABLE.sub(lambda match: " ".join(filter(None, _value(match[1], variables))), text)


def _value(name: str, variables: Variables) -> Iterator[str | None]:
    if name not in variables:
        raise JudgeError(f"A language profile uses {{{name}}}, which nothing defines.")
    value = variables[name]
    if isinstance(value, tuple):
        return iter(value)
    return _words(value, {other: variables[other] for other in variables if other != name})


@cache
def _split(template: str) -> list[str]:
    return shlex.split(template)


def shown_flags(language: Language) -> tuple[str, str]:
    """The compiler's and the runtime's options, for a contestant to read. Paths are left out."""
    sizes = {name: (f"<{name.partition('_')[0]}>",) for name in sizes_for(0)}
    used = " ".join([language.compile, language.run, *language.env.values(), *language.variables.values()])
    variables: Variables = {**dict.fromkeys(_VARIABLE.findall(used), ("/",)), **language.variables, **sizes}
    settings = [f"{name}={value}" for name, value in environment(language.env, variables).items()]
    options = [word for word in words(language.run, variables) if word.startswith("-") and len(word) > 3]
    flags = words(language.shown_flags or language.variables.get("flags", ""), variables)
    return " ".join(flags), " ".join(word for word in settings + options if "/" not in word)
