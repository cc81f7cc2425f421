from html.parser import HTMLParser

from msgspec.structs import replace

from judged.similarity.corpus import Corpus
from judged.similarity.report import render_report
from tests.similarity.programs import functions, hand_ins, program, solution
from tests.similarity.test_corpus import submission


def report(collection):
    corpus = Corpus(collection)
    return render_report(corpus, corpus.compare(), top=50)


def test_names_and_sources_stay_text_and_nothing_is_fetched():
    attack = '"></pre><script src=//x>{{7*7}}</script>'
    text = f"// {attack}\n{solution(1)}"
    collection = hand_ins({attack + str(n): text for n in range(3)}, problem=attack)
    collection = [replace(entry, files=entry.files | {attack + ".h": b"int x;"}) for entry in collection]

    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(report(collection))
    assert "mark" in dict(tags)
    assert "script" not in dict(tags)
    assert all("src" not in given and given.get("href", "#")[0] == "#" for _, given in tags)
    assert {f"// {attack}", attack, attack + "0", attack + ".h"} <= set(texts)


def test_it_says_who_submitted_first():
    page = report([submission("ann", 30), submission("bob", 5)])
    assert "<bdi>bob</bdi>, by 0:25:00" in page
    assert f"Submission <bdi>bob5</bdi> · {submission('bob', 5).submitted.astimezone():%F %T}" in page


def test_a_program_on_one_line_is_not_repeated_for_each_passage():
    parts = functions(1, "java", count=200)
    text = program("java", parts).replace("\n", " ")
    page = report(hand_ins({"ann": text, "bob": program("java", dict(reversed(parts.items())))}, "java"))
    assert page.count("class Program") <= 5


def test_it_quotes_the_rare_wording_that_a_pair_shares():
    sources = {seed: "// by the book\n" + solution(seed) for seed in range(20)}
    sources["ann"] = sources["bob"] = sources.pop(1) + "// dont  forgett the zero\n"
    phrases = report(hand_ins(sources)).partition('class="phrases"')[2].partition("</p>")[0]
    assert "<code>// dont forgett the zero</code>" in phrases
    assert "by the book" not in phrases
