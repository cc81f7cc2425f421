import pytest

from judged.languages import CompileError, MissingToolchain
from tests.languages.tools import build, installed, output, source_of

ECHO = "#include <stdio.h>\nint main(int n, char **words) { puts(words[1]); }"


@pytest.mark.parametrize(
    "files",
    [
        {"check.c": ECHO, "README": ""},
        {"__init__.py": "", "__main__.py": "import sys; print(sys.argv[1])"},
        {"build": "#!/bin/sh\r\ncc -o run check.c\r\n", "check.c": ECHO},
        {"build": "cc -o check check.c && ln -s check run", "check.c": ECHO},
        {"build": "cc -o check check.c", "run": 'exec "$(dirname "$0")/check" "$@"', "check.c": ECHO},
        {"run": "#!/usr/bin/env python3\nimport sys; print(sys.argv[1])"},
        {"build": "make", "Makefile": "run:\n\tcc -o run check.c\n", "check.c": ECHO},
        {"build": 'python3 -c \'import shutil; shutil.copy2("echo", "run")\'', "echo": 'echo "$1"'},
    ],
    ids=["plain", "package", "CRLF script", "run is a link", "both scripts", "run alone", "make", "copied"],
)
def test_a_helper_is_built_and_gets_its_arguments(builder, files):
    assert output(builder, builder.build_helper(source_of(files)), args=["two words"]) == "two words"


@pytest.mark.parametrize(
    ("script", "message"), [("echo no luck; exit 1", "no luck"), ("true", "left no file called run")]
)
def test_a_failed_build_script_says_why(builder, script, message):
    with pytest.raises(CompileError, match=message):
        builder.build_helper(source_of({"build": script}))


def test_a_python2_helper_is_a_missing_toolchain(builder):
    with pytest.raises(MissingToolchain, match="python2"):
        builder.build_helper(source_of({"check.py": "print 'ok'"}))


def test_a_submissions_scripts_are_never_run(builder):
    assert (
        output(builder, build(builder, {"a.py": "print('ok')", "build": "exit 1", "run": "echo no"})) == "ok"
    )


def test_a_python_helper_goes_to_pypy_as_its_author_assumed(builder):
    installed("pypy3")
    source = source_of({"check.py": "import sys; print(sys.implementation.name, end='')"})
    assert output(builder, builder.build_helper(source)) == "pypy"
