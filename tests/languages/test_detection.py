import pytest

from judged.errors import InputError
from judged.languages import MissingToolchain, detect
from tests.languages.tools import installed, source_of


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a.c", "c"),
        ("a.C", "cpp"),
        ("A.CPP", "cpp"),
        ("a.cc lib.c lib.h README.md", "cpp"),
        ("a.c lib.h", "c"),
        ("a.py ._a.cpp .git/hook.rb", "python3"),
        ("Main.Java", "java"),
        ("a.kt", "kotlin"),
        ("main.mjs test.sh", "javascript"),
    ],
)
def test_the_extension_names_the_language(names, expected):
    assert detect(source_of(dict.fromkeys(names.split(), ""))).id == expected


@pytest.mark.parametrize(("given", "expected"), [("C++", "cpp"), (" PyPy ", "pypy3"), ("c#", "csharp")])
def test_a_stated_language_wins(given, expected):
    assert detect(source_of({"a.c": ""}, language=given), jury=True).id == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (source_of({"notes.txt": ""}), "Cannot tell the language of notes.txt"),
        (source_of({".gitkeep": ""}), "Cannot tell"),
        (source_of({}), "Cannot tell"),
        (source_of({"a.py": "", "a.java": ""}), r"mixes languages \(java, python3\)"),
        (source_of({"a.py": ""}, language="klingon"), "Unknown language 'klingon'. Choose from c, cpp"),
    ],
)
def test_clutter_is_plain_bad_input(source, message):
    with pytest.raises(InputError, match=message) as error:
        detect(source)
    assert not isinstance(error.value, MissingToolchain)


@pytest.mark.parametrize(("name", "language"), [("a.lisp", "lisp"), ("a.php", "php"), ("a.py2", "python2")])
def test_a_language_without_a_profile_is_missing_by_name(name, language):
    with pytest.raises(MissingToolchain, match=language):
        detect(source_of({name: ""}))


@pytest.mark.parametrize(
    "text", ["#!/usr/bin/env python2\nprint(1)", "if x: print 'a'", "print(raw_input())", "print sum(a)"]
)
def test_a_jurys_python2_is_missing_but_a_contestants_is_python3(text):
    assert detect(source_of({"a.py": text})).id == "python3"
    with pytest.raises(MissingToolchain, match="python2"):
        detect(source_of({"a.py": text}), jury=True)


def test_one_py2_file_makes_a_jurys_program_python2():
    with pytest.raises(MissingToolchain, match="python2"):
        detect(source_of({"main.py2": "import helper", "helper.py": ""}), jury=True)


@pytest.mark.parametrize(
    "text", ["'''\nprint it\n'''", "xrange = range\nxrange(1)", "# raw_input()", "print(1", "print (1)"]
)
def test_a_jurys_python3_goes_to_pypy(text):
    installed("pypy3")
    assert detect(source_of({"a.py": text}), jury=True).id == "pypy3"


def test_without_pypy_a_jurys_python_stays_with_cpython(add_profile):
    add_profile("pypy3", 'tools = { python = "no-such-pypy" }')
    assert detect(source_of({"a.py": ""}), jury=True).id == "python3"
