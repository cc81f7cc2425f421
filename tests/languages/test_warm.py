"""A compiler that was started ahead must make the same of a source as one that was not."""

import uuid
from pathlib import Path

import pytest

from judged.errors import JudgeError
from judged.folders import cache_folder
from judged.languages import Builder, CompileError, warm
from judged.sandbox import MIB, Limits, Sandbox
from tests.languages.tools import installed, source_of
from tests.served import wait_for

LIMITS = Limits(cpu_ms=1, wall_ms=1, memory_bytes=MIB)
SOURCES = {
    "java": {
        "é.java": 'class A { public static void main(String[] a) { System.out.print("é" + p.B.b()); } }',
        "p/B.java": "package p; public class B { public static int b() { return 1; } }",
    },
    "kotlin": {"a.kt": "fun main() = println(listOf(1).map { it + 1 })"},
}


@pytest.fixture(scope="module")
def daemons():
    """A builder as a daemon's worker has it."""
    try:
        with Sandbox(1, full=True) as sandbox:
            yield Builder(sandbox, cache_folder())
    except JudgeError as error:
        pytest.skip(str(error))


def built(builder, language, files):
    program = builder.build(source_of(files), language, owner=str(uuid.uuid4()))
    folder = Path(program.command(LIMITS).program)
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_until_warm():
    """Until the newest compiler is blocked in opening its pipe, which is when a writer could open it."""
    compiler = list(warm._waiting.values())[-1]
    pipe = wait_for(compiler.connect)
    compiler.connect = lambda: pipe
    return compiler


@pytest.mark.parametrize("id", SOURCES)
def test_a_warm_compiler_makes_the_same_program_and_takes_only_one_source(daemons, id, monkeypatch):
    daemons.prepare(language := installed(id))
    cold = built(daemons, language, SOURCES[id])
    compiler = wait_until_warm()
    monkeypatch.setattr(daemons.sandbox, "run", lambda *_: pytest.fail("compiled in the usual way"))
    assert built(daemons, language, SOURCES[id]) == cold
    assert not compiler.is_alive()


@pytest.mark.parametrize("name", ["Sample", "Ahead"])
def test_nothing_of_the_warming_up_is_there_for_a_source_to_use(daemons, name):
    daemons.prepare(java := installed("java"))
    built(daemons, java, SOURCES["java"])
    compiler = wait_until_warm()
    with pytest.raises(CompileError, match="cannot find symbol"):
        built(daemons, java, {"A.java": f"class A {{ {name} x; public static void main(String[] a) {{}} }}"})
    assert not compiler.is_alive()
