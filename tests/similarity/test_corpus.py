from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from judged.similarity import corpus
from judged.similarity.corpus import Corpus, shortlist
from judged.similarity.model import HandIn
from judged.similarity.report import evidence
from tests.similarity.programs import STYLES, disguise, functions, hand_ins, program, solution

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
SUM = "int main() { long long a, b; while (cin >> a >> b) cout << abs(a - b) << endl; return 0; }"


def scores(collection, base=None, **options):
    found = Corpus(collection, base).compare(**options)
    return {(pair.a_author, pair.b_author): pair.score for pair in found.pairs}


def crowd(size, extension="cpp"):
    return {f"own{seed}": solution(seed, extension) for seed in range(100, 100 + size)}


@pytest.mark.parametrize("others", [0, 1, 12])
@pytest.mark.parametrize("extension", STYLES)
def test_a_disguised_copy_is_the_only_pair(extension, others):
    original = solution(1, extension)
    sources = {"ann": original, "bob": disguise(original, extension), **crowd(others, extension)}
    found = scores(hand_ins(sources, extension))
    assert list(found) == [("ann", "bob")]
    assert found["ann", "bob"] > 0.9


@pytest.mark.parametrize("extension", ["cpp", "java", "py", "go"])
def test_a_copy_survives_statements_put_between_its_own(extension):
    original = solution(1, extension)
    sources = {"ann": original, "bob": disguise(original, extension, junk=0.5), **crowd(8, extension)}
    found = scores(hand_ins(sources, extension))
    assert list(found) == [("ann", "bob")]
    assert found["ann", "bob"] < 1


@pytest.mark.parametrize("extension", STYLES)
def test_a_library_that_many_paste_and_none_calls_is_not_copying(extension):
    library = functions(0, extension, count=15)
    sources = {seed: program(extension, functions(seed, extension), library) for seed in range(1, 21)}
    assert scores(hand_ins(sources | crowd(20, extension), extension)) == {}


@pytest.mark.parametrize("extension", STYLES)
def test_a_copy_is_found_even_if_all_of_it_seems_unused(extension):
    """As when reflection calls it."""
    hidden = functions(0, extension)
    ann, bob = (program(extension, functions(seed, extension, 1, 2), hidden) for seed in (1, 2))
    sources = {"ann": ann, "bob": disguise(bob, extension), **crowd(8, extension)}
    assert scores(hand_ins(sources, extension))["ann", "bob"] > 0.8


@pytest.mark.parametrize("extension", ["cpp", "java", "py"])
def test_a_copier_cannot_hide_code_by_making_it_seem_unused(extension):
    copied = functions(1, extension)
    bob = program(extension, functions(2, extension, 1, 1), copied | functions(3, extension, 20))
    sources = {"ann": program(extension, copied), "bob": bob, **crowd(8, extension)}
    assert scores(hand_ins(sources, extension))["ann", "bob"] > 0.9


@pytest.mark.parametrize(
    "oddity",
    [
        '# add up the figgers one by one, and dont forget teh minus ones\ntotal = 0\nprint(total, "sum")',
        'runing_tottal = 0\nprint(runing_tottal, "Teh answer is!!")\nprint(runing_tottal)',
    ],
)
def test_rare_wording_tells_a_short_copy_from_programs_that_are_merely_alike(oddity):
    loop = "for word in input().split():\n    n += int(word)\n"
    usual = dict.fromkeys(range(60), f'n = 0\nprint(n, "sum")\n{loop}')
    found = scores(hand_ins(usual | dict.fromkeys(["ann", "bob"], f"{oddity}\n{loop}"), "py"))
    assert list(found) == [("ann", "bob")]


@pytest.mark.parametrize("damage", ["(", "{", "}", ")", '"', "else if"])
@pytest.mark.parametrize("extension", ["cpp", "java", "py", "go"])
def test_a_syntax_error_hides_no_copy(extension, damage):
    lines = disguise(solution(1, extension), extension).split("\n")
    for at in 2, len(lines) // 2:
        broken = "\n".join([*lines[:at], damage, *lines[at:]])
        assert scores(hand_ins({"ann": solution(1, extension), "bob": broken}, extension))["ann", "bob"] > 0.6


@pytest.mark.parametrize("budget", [0, 250_000])
def test_earlier_work_is_compared_with_the_rest_but_not_with_itself(monkeypatch, budget):
    monkeypatch.setattr(corpus, "_PAIR_BUDGET", budget)
    old = hand_ins({"x": solution(1), "y": solution(2), "z": solution(2)})
    new = hand_ins({"ann": solution(1), **crowd(20)})
    (pair,) = Corpus(new + [replace(one, earlier=True) for one in old]).compare().pairs
    assert (pair.a_author, pair.b_author, pair.first, pair.earlier) == ("x", "ann", "x", True)


def test_progress_reaches_the_total_of_each_step():
    seen = []
    Corpus(hand_ins(crowd(60)), progress=lambda *step: seen.append(step)).compare()
    assert seen == [
        *[("Reading", 50, 60), ("Reading", 60, 60), ("Weighing", 0, 0)],
        *[("Scoring", 50, 60), ("Scoring", 60, 60)],
    ]


def test_no_more_processes_than_the_cpu_quota_allows(monkeypatch):
    monkeypatch.setattr("judged.sandbox.machine._cpu_quota", lambda: 1.5)
    assert corpus._processes(100_000) == 1


def on_template(seeds, count=2):
    return {seed: program("cpp", functions(0, "cpp", count) | functions(seed, "cpp", 1)) for seed in seeds}


def test_a_template_that_many_use_is_discounted():
    assert scores(hand_ins(on_template([1, 2])))
    assert scores(hand_ins(on_template(range(1, 60)))) == {}


def test_a_template_that_appears_in_other_problems_is_discounted():
    problems = [hand_ins(on_template([10 * n + 1, 10 * n + 2]), problem=f"p{n}") for n in range(6)]
    assert scores([entry for problem in problems for entry in problem]) == {}


def test_shared_short_helpers_count_for_less_than_a_shared_long_function():
    def score(shared):
        sources = {seed: program("cpp", shared | functions(seed, "cpp", 1, 16)) for seed in (1, 2)}
        return scores(hand_ins(sources), min_score=0)["1", "2"]

    assert score(functions(0, "cpp", 8, statements=2)) < 0.4 < score(functions(0, "cpp", 1, statements=16))


def test_several_processes_find_what_one_does(monkeypatch):
    collection = hand_ins(crowd(10) | {"copy": solution(100)}) + hand_ins(crowd(3, "py"), "py")
    alone = Corpus(collection).compare(0)
    monkeypatch.setattr(corpus, "_processes", lambda programs: 2)
    assert Corpus(collection).compare(0) == alone


def test_starter_code_counts_for_nothing_even_where_it_leaves_functions_unused():
    sources = on_template([1, 2], count=10)
    base = {"start.cpp": program("cpp", {}, functions(0, "cpp", 10)).encode()}
    assert scores(hand_ins(sources))
    assert scores(hand_ins(sources | {"copy": sources[1]}), base) == {("1", "copy"): 1}


def test_untouched_starter_code_makes_no_pair():
    base = {"start.cpp": solution(0).encode()}
    assert scores(hand_ins({"ann": solution(0), "bob": solution(0)}), base, min_score=0) == {}


@pytest.mark.parametrize("authors", [2, 5, 100])
def test_short_solutions_that_are_written_alike_are_not_listed(authors):
    assert scores(hand_ins(dict.fromkeys(range(authors), SUM) | crowd(5))) == {}


@pytest.mark.parametrize(("copies", "others"), [(30, 70), (50, 10), (40, 0)])
def test_a_large_group_with_one_copy_is_one_cluster(copies, others):
    group = {f"copy{n}": disguise(solution(1), "cpp", n) for n in range(copies)}
    found = Corpus(hand_ins(group | crowd(others))).compare()
    assert [set(cluster.authors) for cluster in found.clusters] == [set(group)]
    assert len(found.pairs) == copies * (copies - 1) // 2
    assert found.pairs[-1].score > 0.8


def test_a_collection_too_large_to_compare_in_full_keeps_its_copies_and_groups(monkeypatch):
    monkeypatch.setattr(corpus, "_PAIR_BUDGET", 0)
    group = {f"own{n}copy": solution(1) for n in range(100, 250)}
    found = Corpus(hand_ins(group | crowd(200) | {"zed": disguise(solution(100), "cpp")})).compare()
    assert [set(cluster.authors) for cluster in found.clusters] == [set(group)]
    assert len(found.pairs) < 20 * len(group)
    assert ("own100", "zed") in {(pair.a_author, pair.b_author) for pair in found.pairs}


def test_a_short_program_does_not_match_a_huge_one_but_padding_does_not_hide_a_copy():
    own = functions(1, "cpp")
    sources = {
        "ann": program("cpp", own),
        "padded": program("cpp", own | functions(2, "cpp", count=12)),
        "short": solution(3, count=1, statements=4),
        "huge": solution(4, count=400),
    }
    assert list(scores(hand_ins(sources))) == [("ann", "padded")]


def test_problems_and_languages_are_compared_apart_but_c_and_cpp_together():
    text = {"ann": solution(1)}, {"bob": solution(1)}
    assert scores(hand_ins(text[0]) + hand_ins(text[1], problem="q")) == {}
    assert scores(hand_ins(text[0]) + hand_ins(text[1], "java")) == {}
    assert scores(hand_ins(text[0]) + hand_ins(text[1], "c")) == {("ann", "bob"): 1}


def test_a_declared_language_stands_in_for_the_file_name():
    (bob,) = hand_ins({"bob": solution(1, "py")}, "txt")
    collection = [*hand_ins({"ann": solution(1, "py")}, "py"), replace(bob, language="python3")]
    assert scores(collection) == {("ann", "bob"): 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_encoding_that_compiles_hides_no_copy(encoding):
    copy = HandIn("p", "bob", "bob", {"a.cpp": solution(1).replace("\n", "\r\n").encode(encoding)})
    assert scores([*hand_ins({"ann": solution(1)}), copy]) == {("ann", "bob"): 1}


def test_an_unknown_language_is_still_compared():
    assert scores(hand_ins({"ann": solution(1), "bob": solution(1)}, "pas")) == {("ann", "bob"): 1}


def test_empty_collections_and_files_give_no_pairs():
    assert scores([]) == {}
    assert scores([*hand_ins({"ann": "", "bob": "", "cy": "int"}), HandIn("p", "di", "di", {})]) == {}


def submission(author, minute, seed=1):
    time = NOON + timedelta(minutes=minute)
    return HandIn("p", author, f"{author}{minute}", {"a.cpp": solution(seed).encode()}, time)


def test_an_author_is_never_paired_with_themselves():
    assert scores([submission("ann", minute) for minute in range(5)], min_score=0) == {}


def test_many_attempts_give_one_pair_with_the_earliest_first(monkeypatch):
    monkeypatch.setattr(corpus, "_PAIR_BUDGET", 0)
    attempts = [submission("zoe", minute) for minute in [5, *range(20, 80)]]
    (pair,) = Corpus([*attempts, submission("ann", 12), submission("ann", 1, seed=2)]).compare().pairs
    assert (pair.a, pair.b, pair.first, pair.score) == ("zoe5", "ann12", "zoe", 1)
    assert pair.lead == timedelta(minutes=7)


def test_a_cluster_lists_its_earliest_author_first_and_a_tie_names_nobody():
    found = Corpus([submission("ann", 9), submission("bob", 9), submission("cy", 2)]).compare()
    assert found.clusters[0].authors == ("cy", "ann", "bob")
    assert [pair.first for pair in found.pairs] == ["cy", "cy", None]


def test_the_order_of_entries_does_not_matter():
    collection = hand_ins(crowd(10) | {"copy": solution(100)})
    assert Corpus(collection).compare(0) == Corpus(collection[::-1]).compare(0)


def test_the_evidence_is_the_copied_function_and_not_the_starter_code():
    starter, copied = functions(0, "cpp", 1), functions(1, "cpp", 1)
    sources = {
        "ann": program("cpp", starter | copied | functions(2, "cpp", 1)),
        "bob": program("cpp", functions(3, "cpp", 1) | copied | starter, unused=functions(4, "cpp", 1)),
    }
    compared = Corpus(hand_ins(sources), {"start.cpp": program("cpp", starter).encode()})
    found = evidence(compared, compared.compare().pairs[0])

    def text(lines, kind):
        return "\n".join(piece for line in lines for its, piece in line.pieces if its == kind)

    best = found.passages[0]
    for lines in found.a[best.a.start : best.a.stop], found.b[best.b.start : best.b.stop]:
        assert text(lines, "match") in copied["step_1_0"]
        assert len(text(lines, "match")) > 0.9 * len(copied["step_1_0"])
    assert "step_0_0(int" not in text(found.a, "match")
    assert "step_4_0" in text(found.b, "unused")


def test_a_large_group_does_not_crowd_others_out_of_the_shortlist():
    group = {f"copy{n}": solution(1) for n in range(30)}
    couple = {"ann": solution(2), "bob": disguise(solution(2), "cpp", junk=0.5)}
    pairs = Corpus(hand_ins(group | couple)).compare().pairs
    shown = shortlist(pairs, 10)
    assert (len(shown), shown[0], shown[-1].a_author) == (10, pairs[0], "ann")
    assert shortlist(pairs, 1000) == list(pairs)
