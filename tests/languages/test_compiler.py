"""Limits on a build, and whose fault a failure is. The compiler here is a script that runs its source."""

from pathlib import Path

import pytest
from msgspec import structs

from judged.errors import JudgeError
from judged.languages import Builder, BuildLimits, CompileError, languages
from judged.languages.layout import lay_out
from tests.languages.tools import build, installed, output, source_of

PROFILE = """
name = "Stub"
extensions = [".stub"]
tools = { stub = "stub" }
compile = "{stub} {sources}"
run = "{program}/main"
self_test = ""
"""
SMALL = BuildLimits(seconds=0.3, memory_mib=64, file_mib=4)


@pytest.fixture
def stub(add_profile, add_tool):
    add_profile("stub", PROFILE)
    add_tool("stub", '[ -e "${0%/*}/broken" ] && exec /missing/backend\n. "./$1"\n: >> .out/main')
    return languages()["stub"]


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("sleep 60", r"time limit of 0\.3 s"),
        ("truncate -s 3M .out/main && ln .out/main .out/again", "file size limit of 4 MiB"),
        ("timeout 60 sh -c 'while :; do :; done'", r"time limit of 0\.3 s"),
        (f"mkdir -p .out/{'a/' * 300} && : > .out/{'a/' * 300}x", "limit of 10000 files, or 500"),
        ("yes | head -c 9000000 >&2", "limit of 1 MiB on messages"),
        ("head -c 9000000 /dev/zero > big || exit", "file size limit of 4 MiB"),
    ],
)
def test_exceeding_a_limit_is_a_compile_error_that_says_so(stub, fresh, script, limit):
    with pytest.raises(CompileError, match=f"^The compiler exceeded its {limit}") as error:
        fresh.build(source_of({"a.stub": script}), stub, SMALL)
    assert len(error.value.message) < 17_000


def test_a_compiler_that_needs_too_much_memory_is_a_compile_error(stub, fresh):
    source = source_of({"a.stub": "head -c 300000000 /dev/zero | tail -n 1 > /dev/null || exit"})
    with pytest.raises(CompileError, match="memory limit of 64 MiB"):
        fresh.build(source, stub, BuildLimits(memory_mib=64))


def test_a_source_that_makes_a_huge_program_hits_the_file_limit(fresh):
    source = source_of({"a.c": "char a[20000000] = {1}; int main() { return a[5]; }"})
    with pytest.raises(CompileError, match="file size limit of 4 MiB"):
        fresh.build(source, languages()["c"], BuildLimits(file_mib=4))


def test_a_long_message_is_cut_even_inside_a_character(stub, fresh):
    with pytest.raises(CompileError, match=r"(?s)^xé.*\[cut at the limit of 16 KiB"):
        fresh.build(source_of({"a.stub": f"echo x{'é' * 20_000}; exit 1"}), stub)


def test_a_latin1_comment_on_the_faulty_line_is_shown(builder):
    with pytest.raises(CompileError, match=r"(?s)a\.c:1.*caf"):
        build(builder, {"a.c": b"int main() { oops } // caf\xe9"})


def test_the_compiler_cannot_quote_a_file_of_the_host(builder, tmp_path):
    (tmp_path / "answer.h").write_text("#error MARKER")
    with pytest.raises(CompileError, match=r"No such file|Permission denied") as error:
        build(builder, {"a.c": f'#include "{tmp_path}/answer.h"'})
    assert "MARKER" not in error.value.message


def test_a_toolchain_that_cannot_start_is_the_judges_fault_and_is_not_kept(stub, fresh, tmp_path):
    with pytest.raises(CompileError):
        fresh.build(source_of({"a.stub": "echo a.stub:1: error; exit 1"}), stub)
    (tmp_path / "prefix/bin/broken").touch()
    with pytest.raises(JudgeError, match=r"Stub does not work.*/missing/backend"):
        fresh.build(source_of({"a.stub": "true"}), stub)
    (tmp_path / "prefix/bin/broken").unlink()
    assert fresh.build(source_of({"a.stub": "true"}), stub).key


@pytest.mark.parametrize(
    "damage",
    [Path.unlink, lambda path: path.write_text(""), lambda path: path.write_text("#define ONE ?\n")],
    ids=["removed", "emptied", "garbled"],
)
def test_a_header_that_is_damaged_later_is_the_judges_fault(add_profile, add_tool, fresh, damage):
    add_profile("c", 'tools = { cc = "own-cc" }')
    folder = add_tool("own-cc", "").parents[1] / "gcc" / "include"
    add_tool("own-cc", f'exec /usr/bin/gcc -isystem {folder} "$@"')
    folder.mkdir(parents=True)
    (header := folder / "one.h").write_text("#define ONE 1\n")
    right = {"a.c": "#include <one.h>\nint main() { return ONE; }"}
    with pytest.raises(CompileError):
        build(fresh, {"a.c": "int main() { oops }"})
    damage(header)
    with pytest.raises(JudgeError, match=r"C is damaged: \S+/one\.h") as error:
        build(fresh, right)
    assert Path(str(error.value).split()[-1].rstrip(".")).is_file()
    header.write_text("#define ONE 1\n")
    assert build(fresh, right).key
    with pytest.raises(CompileError, match=r"two\.h"):
        build(fresh, {"a.c": "#include <two.h>"})


def test_a_compiler_that_the_machine_has_no_memory_for_is_the_judges_fault(stub, fresh, monkeypatch):
    source = source_of({"a.stub": "echo a.stub:1: out of memory allocating 65536 bytes; exit 1"})
    with monkeypatch.context() as short:
        short.setattr("judged.languages.compiler.available_memory", lambda: 1 << 20)
        with pytest.raises(JudgeError, match="too little memory"):
            fresh.build(source, stub)
    with pytest.raises(CompileError, match="out of memory"):
        fresh.build(source, stub)


def test_a_full_disk_under_the_compiler_is_the_judges_fault(stub, fresh, add_tool):
    add_tool("stub", "echo $1:1: error writing: No space left on device; exit 1")
    with pytest.raises(JudgeError, match="No space left"):
        fresh.build(source_of({"a.stub": ""}), stub)


def test_a_source_cannot_pass_its_error_off_as_the_hosts(builder):
    with pytest.raises(CompileError, match="Killed"):
        build(builder, {"a.c": "#error Killed: Cannot allocate memory"})


class Troubled:
    """The real sandbox on a host where the first few builds go wrong."""

    def __init__(self, sandbox, times, **trouble):
        self.sandbox, self.times, self.trouble = sandbox, times, trouble

    def run(self, command):
        self.times -= 1
        outcome = self.sandbox.run(command)
        return (
            structs.replace(outcome, exit_code=None, signal=9, **self.trouble) if self.times >= 0 else outcome
        )


@pytest.mark.parametrize("trouble", [{"stopped": "wall", "starved": True}, {}], ids=["starved", "killed"])
def test_the_hosts_trouble_is_retried_and_never_a_compile_error(stub, sandbox, tmp_path, trouble):
    source = source_of({"a.stub": "true"})
    builder = Builder(Troubled(sandbox, 8, **trouble), tmp_path / "cache")
    with pytest.raises(JudgeError, match=r"machine|does not work"):
        builder.build(source, stub)
    builder.sandbox.times = 2
    assert builder.build(source, stub).key  # at its third attempt


def test_a_build_that_blocks_ends_long_before_its_time_limit(builder):
    source = source_of({"a.c": '#include "/dev/stdout"'})
    with pytest.raises(CompileError, match=r"limit of 0\.2 s on waiting"):
        builder.build(source, languages()["c"], BuildLimits(idle_seconds=0.2))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("kill -9 $$", "ended by a signal: Killed"),
        ("kill -SEGV $$", "ended by a signal: Segm"),
        ("exit 0", "made no program"),
        (": > .out/other; exit 0", "made no program"),
        ("mkdir .out/main; : > .out/main/x; exit 0", "made no program"),
        ("ln -s /bin/true .out/main; exit 0", "made no program"),
    ],
)
def test_whatever_a_source_does_to_its_compiler_is_a_compile_error(stub, fresh, script, cause):
    with pytest.raises(CompileError, match=cause):
        fresh.build(source_of({"a.stub": script, "main": "only data"}), stub)


@pytest.mark.parametrize("name", ["a.c", "a.cpp"])
def test_a_huge_global_array_is_explained_in_one_line(builder, name):
    text = '#include <stdio.h>\nint a[1000000000], b[1000000000];\nint main() { scanf("%d %d", a, b); }'
    with pytest.raises(CompileError, match=r"^The program's global and static arrays [^\n]*$"):
        build(builder, {name: text})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({f"{n}/{'a/' * 28}b": "" for n in range(750)}, "more than 10000 files and folders"),
        ({f"{n:0190}.js": "" for n in range(999)}, "names of the source files are longer"),
    ],
    ids=["folders", "names"],
)
def test_a_source_that_no_sandbox_could_hold_is_a_compile_error(builder, files, cause):
    with pytest.raises(CompileError, match=cause):
        build(builder, {"main.js": ""} | files)


def test_a_sources_data_never_gets_in_the_way_of_the_problems_files(builder):
    own = {"a.py": "print(open('in').read(), open('d/e').read())", "in/x": "", "d": ""}
    program = build(builder, own | {f"{n}.txt": "" for n in range(1100)})
    assert output(builder, program, files={"in": b"1", "d/e": b"2"}) == "1 2"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.c", 'asm(".include \\"/proc/self/sched\\""); int main() {}'),
        ("a.rs", 'fn main() { print!("{}", include_str!("/proc/self/sched")); }'),
    ],
)
def test_a_source_cannot_include_the_clocks_and_counters_of_proc(builder, namespaces, native, name, text):
    source = source_of({name: text})
    with pytest.raises(CompileError, match=r"/proc/self/sched.*Permission denied"):
        builder.build(source, installed(builder.detect(source).id))


@pytest.mark.parametrize(
    ("id", "files", "runs_code"),
    [
        ("cpp", {"a.cpp": "int main() {}"}, False),
        ("cpp", {"a.cpp": '#include "b.h"', "b.h.gch": ""}, True),
        ("haskell", {"a.hs": "{-# LANGUAGE BangPatterns #-}\nmain = main\n{-# INLINE main #-}"}, False),
        ("haskell", {"a.hs": "{-# LANGUAGE\n  TemplateHaskell #-}\nmain = main"}, True),
        ("haskell", {"a.hs": "{-#options_ghc -F -pgmF sh #-}\nmain = main"}, True),
        ("haskell", {"a.hs": "main = main\n{-# ANN main () #-}"}, True),
        ("haskell", {"a.hs": "import B\nmain = b", "B.lhs": "> {-# LANGUAGE CPP #-}"}, True),
        ("haskell", {"a.hs": b"{-# LANGUAGE \xc1\x94emplateHaskell #-}\nmain = main"}, True),
        ("java", {"A.java": "class A {}", "META-INF/MANIFEST.MF": ""}, False),
        ("java", {"A.java": "class A {}", "META-INF/services/com.sun.source.util.Plugin": "P"}, True),
        ("kotlin", {"a.kt": "fun main() {}"}, False),
        ("ruby", {"a.rb": "#!" * 500_000}, False),
        ("ruby", {"a.rb": "#!/usr/bin/env ruby\np(-1)"}, False),
        ("ruby", {"main.rb": "#!/usr/bin/ruby -r./b", "b.rb": ""}, True),
    ],
)
def test_which_builds_may_run_a_sources_code(id, files, runs_code):
    assert lay_out(source_of(files), languages()[id]).runs_code == runs_code


def test_a_profile_that_does_not_say_is_taken_to_run_code(stub, fresh, counting):
    fresh.build(source_of({"a.stub": "cat /proc/self/stat || exit"}), stub)
    assert [command.trusted for command in counting.builds] == [False]


@pytest.mark.parametrize(("text", "runs_code"), [("", False), ("compile = '{cc} {sources}'", True)])
def test_a_profile_with_a_compile_command_of_its_own_must_say_so_itself(add_profile, text, runs_code):
    add_profile("own", f"extends = 'c'\n{text}")
    assert lay_out(source_of({"a.c": "int main() {}"}), languages()["own"]).runs_code == runs_code
