from pathlib import Path

import pytest

from judged.languages import MissingToolchain, detect, languages, toolchain
from judged.sandbox import MIB, Limits
from judged.source import Source

PROGRAMS = Path(__file__).parent / "programs"


class Counting:
    """The real sandbox, with a record of its builds."""

    def __init__(self, sandbox):
        self._sandbox = sandbox
        self.level = sandbox.level
        self.can_run_aside = False
        self.builds = []

    def run(self, command, **options):
        if command.policy == "build":
            self.builds.append(command)
        return self._sandbox.run(command, **options)


def installed(id):
    language = languages()[id]
    try:
        toolchain(language)
    except MissingToolchain as missing:
        pytest.skip(str(missing))
    return language


def source_of(files, **fields):
    return Source({n: t.encode() if isinstance(t, str) else t for n, t in files.items()}, **fields)


def build(builder, files, **fields):
    source = files if isinstance(files, Source) else source_of(files, **fields)
    return builder.build(source, installed(detect(source).id))


def run(builder, program, stdin="", memory_mib=256, **options):
    limits = Limits(cpu_ms=20_000, wall_ms=120_000, memory_bytes=memory_mib * MIB)
    return builder.sandbox.run(program.command(limits, **options), stdin=stdin.encode())


def output(builder, program, stdin="", **options):
    outcome = run(builder, program, stdin, **options)
    assert (outcome.exit_code, outcome.stderr, outcome.out_of_memory) == (0, b"", False)
    return outcome.stdout.decode().strip()
