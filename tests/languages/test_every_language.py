"""What must hold in each language. One program per language does the task that its input names."""

import codecs
import re

import pytest

from judged.languages import CompileError, self_test, toolchain
from judged.source import Source
from tests.languages.tools import PROGRAMS, build, installed, output, run

COMMENT = {"python3": b"#", "pypy3": b"#", "ruby": b"#", "haskell": b"--"}


@pytest.fixture
def tasks(builder, language):
    """Saved with a byte order mark, CRLF and a Latin-1 comment, under a name that looks like an option."""
    [path] = PROGRAMS.glob("python3.*" if language.id == "pypy3" else f"{language.id}.*")
    word = "café".encode("latin-1")
    text = path.read_bytes() + COMMENT.get(language.id, b"//") + b" " + word + b"\n"
    saved = codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n")
    return builder.build(Source({f"-o my $(tâche);1{path.suffix}": saved}), language)


def test_the_self_test_passes(builder, language):
    self_test(language, builder)


@pytest.mark.parametrize(
    ("task", "n", "memory_mib"),
    [
        pytest.param("hello", 1, 64, id="hello world at 64 MiB"),
        pytest.param("hold", 179, 256, id="70% of 256 MiB"),
        pytest.param("hold", 358, 512, id="70% of 512 MiB"),
        pytest.param("churn", 400, 192, id="garbage of twice the limit"),
        pytest.param("deep", 100_000, 256, id="recursion 100,000 deep"),
        pytest.param("threads", 4, 256, id="four threads"),
    ],
)
def test_a_program_within_its_limit_runs(builder, tasks, task, n, memory_mib):
    assert output(builder, tasks, f"{task} {n}\n", memory_mib=memory_mib) == str(n)


def test_a_memory_hog_runs_out_of_memory(builder, tasks):
    assert tasks.ran_out_of_memory(run(builder, tasks, "hog 400\n", memory_mib=96))


def test_a_crash_is_not_out_of_memory_even_when_it_says_so(builder, tasks):
    outcome = run(builder, tasks, "fail 1\n")
    assert outcome.exit_code != 0
    assert not tasks.ran_out_of_memory(outcome)


def test_a_syntax_error_is_a_compile_error_that_names_the_file(builder, language):
    name = f"broken{language.extensions[0]}"
    with pytest.raises(CompileError, match=name) as error:
        builder.build(Source({name: b"x = ((\n"}), language)
    assert "/judge/" not in error.value.message
    assert "VM warning" not in error.value.message
    assert "cache size" not in error.value.message


@pytest.mark.parametrize("language", ["c", "cpp", "go", "java", "javascript", "rust"], indirect=True)
def test_recursion_a_million_deep(builder, tasks):
    assert output(builder, tasks, "deep 1000000\n", memory_mib=1024) == "1000000"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.py", "x = [0] * 10**14", True),
        ("a.py", "raise MemoryError", False),
        ("a.cpp", "char *volatile p; int main() { p = new char[1L << 50]; }", True),
        ("a.cpp", "#include <new>\nint main() { throw std::bad_alloc(); }", False),
        ("a.rb", "'x' * 2**50", True),
    ],
)
def test_a_refused_allocation_is_out_of_memory_unless_thrown_by_hand(builder, name, text, expected):
    program = build(builder, {name: text})
    outcome = run(builder, program)
    assert outcome.exit_code != 0
    assert program.ran_out_of_memory(outcome) == expected


@pytest.mark.parametrize("id", ["python3", "pypy3"])
def test_python_starts_as_a_script_does(builder, id):
    text = "import sys\nprint(__name__, sys.argv[1:], __file__ == sys.argv[0], 'start' in dir(), 'é')\nquit()"
    assert (
        output(builder, build(builder, {"a.py": text}, language=id), args=["-x"])
        == "__main__ ['-x'] True False é"
    )


def test_a_python_traceback_shows_only_the_authors_code(builder):
    outcome = run(builder, build(builder, {"a.py": "1 / 0"}))
    assert outcome.exit_code == 1
    assert outcome.stderr.count(b"File ") == 1
    assert b'a.py", line 1' in outcome.stderr


def test_python_sets_have_the_same_order_on_every_run(builder):
    program = build(builder, {"a.py": "print(*set('abcdefghijklmnop'))"})
    assert output(builder, program) == output(builder, program)


def test_ruby_finds_the_gems_that_come_with_it(builder):
    assert output(builder, build(builder, {"a.rb": "require 'prime'\np 7.prime?"})) == "true"


def test_a_rust_library_is_a_compile_error(builder):
    with pytest.raises(CompileError, match="main"):
        build(builder, {"a.rs": '#![crate_type = "lib"]\npub fn solve() {}'})


@pytest.mark.parametrize("name", ["a.js", "a.mjs"])
def test_node_loses_no_output_to_an_early_exit(builder, name):
    program = build(builder, {name: 'console.log("x".repeat(5e6)); process.exit(0)'})
    assert len(output(builder, program)) == 5_000_000


def test_node_runs_a_worker(builder):
    source = 'new (require("worker_threads").Worker)("console.log(7)", {eval: true})'
    assert output(builder, build(builder, {"a.js": source})) == "7"


def test_a_source_saved_as_utf16_compiles(builder):
    assert output(builder, build(builder, {"a.py": "print('é')".encode("utf-16")})) == "é"


def test_python_runs_a_pool_of_processes(builder, sandbox):
    if "namespaces" in sandbox.missing:
        pytest.skip("a run has /dev/shm only with namespaces")
    text = "import multiprocessing\nif __name__ == '__main__': print(multiprocessing.Pool(2).map(abs, [-1]))"
    assert output(builder, build(builder, {"a.py": text})) == "[1]"


def test_a_compact_java_source_runs_whatever_its_file_is_called(builder):
    if int(re.search(r"\d+", toolchain(installed("java")).version)[0]) < 25:
        pytest.skip("compact sources need JDK 25")
    assert output(builder, build(builder, {"1.java": 'void main() { IO.println("ok"); }'})) == "ok"


@pytest.mark.parametrize("language", ["java", "javascript", "rust"], indirect=True)
def test_a_limit_above_the_machines_memory_does_no_harm(builder, tasks):
    assert output(builder, tasks, "threads 2\n", memory_mib=4_000_000) == "2"


def test_a_python_source_keeps_the_encoding_that_it_declares(builder):
    assert output(builder, build(builder, {"a.py": "# coding: cp1251\nprint('я')".encode("cp1251")})) == "я"
