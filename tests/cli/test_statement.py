"""`judge statement`, and what `judge check` says of statements."""

import json
import shutil
import subprocess

import pypdfium2
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from tests.cli.test_main import SUM, judge
from tests.served import JUDGE


def problem(folder, text, name="problem.en.tex"):
    shutil.copytree(SUM, folder, ignore=shutil.ignore_patterns("statement"))
    (folder / "statement").mkdir()
    (folder / "statement" / name).write_text(text)
    return folder


def pages(pdf):
    return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(pdf)]


def test_the_html_needs_no_other_file(tmp_path):
    folder = problem(tmp_path / "p", r"Add $a$.\includegraphics{a}\includegraphics{b.pdf}\nextsample Then")
    for name in "a.png", "b.pdf":
        Image.new("RGB", (9, 9)).save(folder / "statement" / name)
    assert judge("statement", folder, "-o", tmp_path / "p.html").stderr == ""
    page = BeautifulSoup((tmp_path / "p.html").read_text(), "html.parser")
    assert [image["src"][:22] for image in page("img")] == ["data:image/png;base64,"] * 2
    assert page.math and not page.select("script, link")
    words = page.article.get_text()
    assert "Time limit: 1 s" in words
    assert words.index("Sample input 1") < words.index("Then") < words.index("Sample input 2")


def test_input_reads_only_what_the_text_asks_for_in_its_own_folder(tmp_path):
    text = "\\input{part} \\verbatiminput{code.c} \\input{../problem.yaml} % \\input{secret}\n"
    folder = problem(tmp_path / "p", text + r"\iffalse \input{secret} \fi")
    parts = {"part.tex": "Part $n$ % note", "code.c": "a % b", "secret.tex": "\nEditorial"}
    for name, content in parts.items():
        (folder / "statement" / name).write_text(content)
    assert "problem.yaml} is left out" in judge("statement", folder, "-o", tmp_path / "p.html").stderr
    page = BeautifulSoup((tmp_path / "p.html").read_text(), "html.parser")
    assert "Part n" in page.text and page.pre.text == "a % b" and "Editorial" not in page.text


def test_a_booklet_has_a_cover_and_each_problem_under_its_label(tmp_path):
    cup = tmp_path / "cup"
    problem(cup / "one", r"Harder than \ref{problem:two}.")
    problem(cup / "two", "Costs $5 or $10.", "problem.en.md")
    Image.new("RGB", (99, 99)).save(problem(cup / "ready", "", "problem.en.pdf") / "statement/problem.en.pdf")
    (cup / "contest.yaml").write_text("name: The Cup\n")
    listing = "- {id: two, label: X}\n- {id: one, label: Y}\n- {id: ready, label: Z}\n"
    (cup / "problems.yaml").write_text(listing)
    done = judge("statement", cup, "-o", tmp_path / "cup.pdf", "--json")
    assert json.loads(done.stdout)["problems"] == 3
    cover, first, second, _ = pages(tmp_path / "cup.pdf")
    assert "The Cup" in cover and "Z. Sum" in cover
    assert "X. Sum" in first and "Costs $5 or $10." in first and "Harder than X." in second
    judge("statement", cup, "-o", tmp_path / "cup.html")
    assert len(BeautifulSoup((tmp_path / "cup.html").read_text(), "html.parser").select("img.page")) == 1


@pytest.mark.parametrize("name", ["out.pdf", "out.html"])
def test_only_its_own_output_is_replaced(tmp_path, name):
    assert [judge("statement", SUM, "-o", tmp_path / name).returncode for _ in range(2)] == [0, 0]
    (tmp_path / name).write_text("by hand")
    assert "exists already" in judge("statement", SUM, "-o", tmp_path / name).stderr


def test_an_image_that_cannot_be_read_is_named(tmp_path):
    folder = problem(tmp_path / "p", r"\includegraphics{bad.png}")
    (folder / "statement/bad.png").write_text("version https://git-lfs")
    done = judge("statement", folder, "-o", tmp_path / "p.pdf")
    assert done.returncode == 2 and "bad.png is not" in done.stderr


def test_watching_follows_an_edit_and_not_its_own_output(tmp_path):
    folder = problem(tmp_path / "p", "Before")
    command = [*JUDGE, "statement", folder, "-o", folder / "p.html", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watching:
        try:
            rounds = (line for line in watching.stdout if line.startswith("Watching"))
            next(rounds)
            (tmp_path / "new").write_text("After")
            (tmp_path / "new").replace(folder / "statement/problem.en.tex")
            next(rounds)
            assert "After" in (folder / "p.html").read_text()
        finally:
            watching.terminate()


def test_check_reports_a_broken_formula_and_an_unknown_macro(tmp_path):
    folder = problem(tmp_path / "p", r"$\frac{1}{$ at most \maxn \nextsample\nextsample\nextsample")
    done = judge("check", folder, "--only", "statement", "--json")
    findings = json.loads(done.stdout)["packages"][0]["findings"]
    assert {(one["level"], one["code"], one["path"]) for one in findings} == {
        ("error", "broken-formula", "statement/problem.en.tex"),
        ("warning", "unknown-macro", "statement/problem.en.tex"),
        ("warning", "missing-sample", "statement/problem.en.tex"),
    }


def test_each_missing_image_of_markdown_is_named_once(tmp_path):
    folder = shutil.copytree(SUM, tmp_path / "sum")
    with (folder / "statement/problem.en.md").open("a") as file:
        file.write('\n![](a.png) ![](../b.png) <img src="c.png"> ![d]\n\n[d]: d.png\n')
    warnings = json.loads(judge("statement", folder, "-o", tmp_path / "sum.html", "--json").stdout)[
        "warnings"
    ]
    assert [sum(f"{name}.png" in warning for warning in warnings) for name in "abcd"] == [1, 1, 1, 1]
