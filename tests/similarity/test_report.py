from html.parser import HTMLParser

from msgspec.structs import replace

from judged.similarity.comparison import Comparison
from judged.similarity.report import write_report
from tests.similarity.programs import entries, functions, program, solution
from tests.similarity.test_comparison import submission


def report(folder, collection):
    comparison = Comparison(collection)
    return write_report(folder, comparison, comparison.findings(), top=50).read_text()


def test_names_and_sources_stay_text_and_nothing_is_fetched(tmp_path):
    attack = '"></pre><script src=//x>{{7*7}}</script>'
    text = f"// {attack}\n{solution(1)}"
    collection = entries({attack + str(n): text for n in range(3)}, problem=attack)
    collection = [replace(entry, files=entry.files | {attack + ".h": b"int x;"}) for entry in collection]

    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(report(tmp_path, collection))
    assert "mark" in dict(tags)
    assert "script" not in dict(tags)
    assert all("src" not in given and given.get("href", "#")[0] == "#" for _, given in tags)
    assert {f"// {attack}", attack, attack + "0", attack + ".h"} <= set(texts)


def test_it_says_who_submitted_first(tmp_path):
    page = report(tmp_path, [submission("ann", 30), submission("bob", 5)])
    assert "<bdi>bob</bdi>, by 0:25:00" in page
    assert f"Submission bob5 · {submission('bob', 5).submitted.astimezone():%F %T}" in page


def test_a_program_on_one_line_is_not_repeated_for_each_passage(tmp_path):
    parts = functions(1, "java", count=200)
    text = program("java", parts).replace("\n", " ")
    page = report(
        tmp_path, entries({"ann": text, "bob": program("java", dict(reversed(parts.items())))}, "java")
    )
    assert page.count("class Program") <= 5


def test_other_users_cannot_read_it(tmp_path):
    report(tmp_path, [submission("ann", 30), submission("bob", 5)])
    assert not (tmp_path / "index.html").stat().st_mode & 0o077
