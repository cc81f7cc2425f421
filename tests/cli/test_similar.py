import json
import os
import subprocess
import sys

import pytest

from judge.jury.similar import show_findings
from judged.similarity.corpus import Corpus
from tests.similarity.programs import disguise, solution, write
from tests.similarity.test_corpus import submission


@pytest.fixture
def similar(tmp_path):
    sources = {"ann.cpp": solution(1), "bob/src/main.cc": disguise(solution(1), "cpp"), "cy.cpp": solution(2)}
    write(tmp_path / "sum", sources)

    def run(*args, status=0):
        command = [sys.executable, "-c", "from judge.main import main; main()", "similar", *args]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else json.loads(done.stdout) if "--json" in args else done.stdout

    return run


def paths(document):
    return [(pair["a"], pair["b"]) for pair in document["pairs"]]


def test_json_lists_paths_best_first(similar):
    assert paths(similar("sum", "--json")) == [("sum/ann.cpp", "sum/bob")]
    scores = [pair["score"] for pair in similar("sum", "--json", "--min-score", "0")["pairs"]]
    assert len(scores) > 1
    assert scores == sorted(scores, reverse=True)


def test_files_named_directly_are_compared_and_a_repeated_path_is_read_once(similar):
    files = "sum/ann.cpp", "sum/bob/src/main.cc"
    assert paths(similar(*files, "sum/../sum/ann.cpp", "--json")) == [files]


def test_the_table_shows_pairs_and_clusters_and_names_stay_text(similar, tmp_path):
    write(tmp_path / "sum", {"[red]\x1b[2J\n.cpp": solution(1), os.fsdecode(b"\xff.cpp"): solution(1)})
    shown = similar("sum", "--top", "2")
    assert "4 authors: [red]\\x1b[2J .cpp, \\xff.cpp, ann.cpp, bob" in shown
    assert "6 pairs at 0.4 or more, among 5 submissions.\nShowing 2," in shown


def test_the_table_shows_who_was_first(capsys):
    show_findings(Corpus([submission("ann", 30), submission("bob", 5)]).compare(), 50, None)
    row = capsys.readouterr().out.split("\n")[1]
    assert row.split()[2:] == ["bob", "(#bob5)", "ann", "(#ann30)", "0:25:00"]


def test_starter_code_is_ignored(similar):
    assert "No pairs" in similar("sum", "--base", "sum/bob")


def test_what_is_not_source_is_named_and_the_rest_compared(similar, tmp_path):
    folder = write(tmp_path / "sum", {"notes.pdf": "", ".DS_Store": "", "huge.py": "#" * (2 << 20)})
    (folder / "blob.py").write_bytes(bytes(100))
    os.mkfifo(folder / "pipe.c")
    (folder / "di").mkdir()
    (folder / "di/link.cpp").symlink_to(folder / "ann.cpp")
    found = similar("sum", "--json")
    assert paths(found) == [("sum/ann.cpp", "sum/bob")]
    assert {file["path"]: file["reason"] for file in found["skipped"]} == {
        "sum/di": "a symbolic link",
        "sum/notes.pdf": "no source in a known language",
        "sum/pipe.c": "not a regular file",
        "sum/huge.py": "more than 1 MiB of source",
        "sum/blob.py": "not text",
    }


def test_a_report_replaces_only_an_earlier_report(similar, tmp_path):
    page = tmp_path / "out/new/index.html"
    for _ in range(2):
        assert "Report: out/new/index.html" in similar("sum", "--html", "out/new")
    assert "<mark>" in page.read_text()
    assert not page.stat().st_mode & 0o077
    page.write_text("my home page")
    assert "did not write it" in similar("sum", "--html", "out/new", status=2)
    assert page.read_text() == "my home page"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing"], "missing: no such file or folder"),
        (["sum/bob"], "nothing to compare"),
        (["sum", "--min-score", "80"], "from 0 to 1"),
        (["sum", "--min-score", "nan"], "from 0 to 1"),
        (["sum", "--base", "missing"], "missing: no such file or folder"),
        (["sum", "--html", "sum/cy.cpp"], "cannot write"),
    ],
)
def test_bad_input_is_one_clear_line(similar, args, message):
    (line,) = similar(*args, status=2).splitlines()
    assert message in line


def test_against_pairs_this_year_with_an_earlier_one(similar, tmp_path):
    write(tmp_path / "last year", {"x.cpp": solution(2), "y.cpp": solution(3), "z.cpp": solution(3)})
    found = similar("sum", "--against", "last year", "--json", "--html", "out")
    assert set(paths(found)) == {("last year/x.cpp", "sum/cy.cpp"), ("sum/ann.cpp", "sum/bob")}
    assert "x.cpp (last year)" in similar("sum", "--against", "last year")
    assert "is no file or folder" in similar("sum", "--against", "typo", "--socket", "none", status=2)
