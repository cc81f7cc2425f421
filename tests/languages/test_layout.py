import pytest
from hypothesis import given
from hypothesis import strategies as st

from judged.languages import CompileError, detect, languages, with_includes
from judged.languages.jvm import file_stem
from judged.languages.layout import lay_out
from tests.languages.tools import build, installed, output, source_of

SAYS_OK = 'int puts(const char *); int main() { puts("ok"); }'
GUARDED = "if __name__ == '__main__': print('no')\n"


def java(name, says, modifiers="", rest=""):
    main = f'static public void main(String... a) {{ System.out.print("{says}"); }}'
    return f"{modifiers} class {name} {{ {main} {rest} }}\n"


@pytest.mark.parametrize("name", ["@flags.c", "-fplugin=x.c", "-I/a.c", "a`id`&&.c", "main", ".c", "a.txt"])
def test_a_file_name_is_never_an_option(builder, name):
    assert output(builder, build(builder, {name: SAYS_OK}, language="c")) == "ok"


@pytest.mark.parametrize("name", ["../a.c", "/tmp/a.c", "a/../../b.c", "a\0.c", "a\n.c", "x" * 300 + ".c"])
def test_a_file_name_is_never_a_path_outside(builder, name):
    with pytest.raises(CompileError, match="name"):
        build(builder, {name: SAYS_OK}, language="c")


@pytest.mark.parametrize("names", [("a b.c", "a_b.c"), ("a.c", "a.c/b.c"), ("a.c", "main/data")])
def test_names_that_clash_are_a_compile_error(builder, names):
    with pytest.raises(CompileError, match="both"):
        build(builder, dict.fromkeys(names, SAYS_OK))


@given(st.lists(st.text("-@./ *,ac\\é", max_size=8), min_size=1, max_size=3))
def test_any_names_give_plain_words_or_a_compile_error(stems):
    try:
        layout = lay_out(source_of({f"{stem}.c": "" for stem in stems}), languages()["c"])
    except CompileError:
        return
    for name in layout.sources:
        assert all(part[0].isalnum() or part[0] == "_" for part in name.split("/"))
        assert not set(name) & set("@ *,\\")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("// public class A\n/* public class B */ public final class C {}", "C"),
        ("class A { public class B {} String s = \"} public class C\"; char c = '}'; }", None),
        ('@X(a = {A.class}) public @Y("(") record Å(int x) {}', "Å"),
        ('class A { String s = """\n } \\""" public class B\n"""; } public enum C {}', "C"),
        ("/*" * 100_000 + '"""\\' * 100_000, None),
    ],
    ids=range(5),
)
def test_the_public_class_is_found_past_comments_and_strings(text, expected):
    assert file_stem(text.encode(), "Any") == (expected or "Any")


@pytest.mark.parametrize(
    ("files", "entry"),
    [
        ({"my solution.java": "package a.b;\n" + java("Foo", "ok", "public") + java("Other", "no")}, None),
        ({"x.java": java("Solver", "ok", rest="long a = 1L << 40; double b = 2.5;") + "class Main {}"}, None),
        ({"A.java": java("A", "no"), "lib/Main.java": java("Main", "ok")}, None),
        ({"A.java": java("A", "ok"), "Main.java": java("Main", "no")}, "A"),
        ({"1 a-b.kt": '@file:JvmName("Odd")\nfun main(args: Array<String>) = print("ok")'}, None),
        ({"z.py": "import lib\nprint(lib.OK)", "lib.py": "OK = 'ok'"}, None),
        (
            {
                "solve.py": "from helper import solve\nsolve()",
                "helper.py": GUARDED + "solve = lambda: print('ok')",
            },
            None,
        ),
        ({"a.py": "if __name__ == '__main__': print('ok')", "test_a.py": "import os, a"}, None),
        ({"z.py": "from pkg import a", "pkg/a.py": "print('ok')"}, None),
        ({"__main__.py": "import pkg.a", "main.py": "", "pkg/a.py": "print('ok')"}, None),
        ({"a.py": "print('ok')", "main.py": "print('no')"}, "a.py"),
        (
            {
                "a.c": "#include <lib.h>\nint main() { f(); }",
                "lib.h": "void f();",
                "f.c": SAYS_OK.replace("int main", "void f"),
            },
            None,
        ),
        ({"a.rs": 'mod b; fn main() { print!("{}", b::OK) }', "b.rs": 'pub const OK: &str = "ok";'}, None),
        (
            {
                "_a_test.go": 'package main\nimport "fmt"\nfunc main() { fmt.Print(ok) }',
                "b.go": 'package main\nconst ok = "ok"',
            },
            None,
        ),
        ({"z.js": "const z = require('./lib'); console.log(z)", "lib.js": "module.exports = 'ok'"}, None),
        ({"a.py": "print(open('data/words.txt').read())", "data/words.txt": "ok"}, None),
    ],
)
def test_the_program_starts_where_its_author_meant(builder, files, entry):
    assert output(builder, build(builder, files, entry=entry)) == "ok"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"a.java": "class A { void main(int x) {} /* public static void main(String[] a) */ }"},
            "No class has a main",
        ),
        ({"x.java": java("A", "") + java("B", "")}, r"Several classes have a main method \(A, B\)"),
        ({"a.py": "", "b.py": ""}, r"Call it main\.py"),
        ({"a.c": "int f;"}, "undefined .*main"),
        ({"a.go": "package other"}, "main"),
        ({"a.hs": "module Other where\nf = 1"}, "(?i)main"),
    ],
)
def test_a_program_with_no_clear_start_is_a_compile_error_that_explains(builder, files, message):
    with pytest.raises(CompileError, match=message):
        build(builder, files)


@pytest.mark.parametrize(
    ("files", "language", "includes"),
    [
        ({"a.cpp": 'extern "C" ' + SAYS_OK}, None, {"c": {"main.c": "not for C++"}}),
        ({"Main.java": java("Main", "no")}, None, {"java": {"Grader.java": java("Grader", "ok")}}),
        ({"main.py": "print('no')"}, "pypy3", {"python3": {"deep/main.py": "print('ok')"}}),
        (
            {"a.py": "from lib import *\nprint(OK)"},
            None,
            {"python3": {"lib.py": "OK = 'ok'"}, "default": {"lib.py": ""}},
        ),
        ({"a.py": "import lib; print('ok')"}, None, {"python3": {"lib.py": GUARDED}}),
        ({"main.py": "OK = 'ok'"}, None, {"python3": {"main.py": "import sys, mean\nprint(mean.OK)"}}),
        ({"hw1.py": "OK = 'ok'"}, None, {"python3": {"__main__.py": "from mean import OK\nprint(OK)"}}),
        (
            {"hw1.py": "OK = 'ok'"},
            None,
            {"python3": {"main.py": "if 0:\n  import numpy\nfrom sums import OK\nprint(OK)"}},
        ),
        ({"main.js": "exports.ok = 'ok'"}, None, {"js": {"main.js": "console.log(require('./f.js').ok)"}}),
        ({"main.c": SAYS_OK.replace("main", "f")}, None, {"c": {"main.c": "int f(); int main() { f(); }"}}),
        ({"a.py": "print(open('x').read())", "x": "no"}, None, {"c": {"x": "no"}, "default": {"x": "ok"}}),
    ],
)
def test_included_files_win_and_a_driver_starts_the_program(builder, files, language, includes):
    source = source_of(files, language=language)
    chosen = installed(detect(source).id)
    included = {code: source_of(texts).files for code, texts in includes.items()}
    assert output(builder, builder.build(with_includes(source, chosen, included), chosen)) == "ok"


def test_a_program_of_several_files_says_which_one_starts_it(builder):
    assert build(builder, {"solve.py": "import helper", "helper.py": GUARDED}).entry == "solve.py"
    assert build(builder, {"solve.py": ""}).entry == ""


@pytest.mark.parametrize(
    ("stem", "rest", "expected"),
    [
        ("1", "", "Main"),
        ("int", "", "Main"),
        ("Fine", "public record Point(int x) {}", "Fine"),
        ("Point", "record Point(int x) {} class Main {}", "CompactMain"),
    ],
)
def test_a_compact_java_source_gets_a_name_that_a_class_can_have(stem, rest, expected):
    assert file_stem(f"{rest} void main() {{}}".encode(), stem) == expected
