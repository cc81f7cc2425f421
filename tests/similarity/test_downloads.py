import io
import json
import zipfile
from pathlib import Path

import pytest

from judged.errors import InputError
from judged.similarity import sources
from judged.similarity.corpus import Corpus
from judged.similarity.downloads import Downloads
from judged.similarity.problems import matched, merged, names
from tests.similarity.programs import functions, program, solution, write

ONE, TWO, THREE = (solution(seed, "py") for seed in (1, 2, 3))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def read(files, name="week1.zip"):
    """The hand-ins and the skipped files of a zip or a folder."""
    write(
        Path(), {name: zipped(files)} if name.endswith(".zip") else {f"{name}/{n}": files[n] for n in files}
    )
    reader = Downloads()
    return reader.read(Path(name)), {file.path: file.reason for file in reader.skipped}


def pairs(hand_ins):
    return {(pair.a_author, pair.b_author) for pair in Corpus(hand_ins).compare().pairs}


def notebook(*cells, **metadata):
    code = [
        {"cell_type": "code", "source": cell.splitlines(True), "outputs": ["x" * (2 << 20), float("nan")]}
        for cell in cells
    ]
    return json.dumps(
        {"cells": [{"cell_type": "markdown", "source": "It's '''"}, *code], "metadata": metadata}
    )


@pytest.mark.parametrize("name", ["submissions.zip", "submissions"])
def test_a_canvas_download_is_grouped_by_student_and_versions_stay_apart(name):
    found, skipped = read(
        {
            "ashann_11_501_paths.py": ONE,
            "ashann_11_502_paths-1.py": ONE + "#",
            "ashann_11_505_util.py": "x = 1",
            "birchbo_LATE_12_503_boxes.py": TWO,
            "birchbo_LATE_12_507_report.pdf": "",
            "birchbo_14_506_boxes.py": THREE,
            "cedarcy_13_504_work.zip": zipped({"src/a.py": ONE, "__MACOSX/src/._a.py": "?"}),
        },
        name,
    )
    assert [(one.author, len(one.files)) for one in found] == [
        *[("ashann", 2), ("ashann", 2)],
        *[("birchbo (14)", 1), ("birchbo (12)", 1), ("cedarcy", 1)],
    ]
    assert pairs(found) == {("ashann", "cedarcy")}
    assert list(skipped) == [f"{name}/birchbo_LATE_12_507_report.pdf"]


@pytest.mark.parametrize("name", ["week1.zip", "week1"])
@pytest.mark.parametrize("joint", ["_/", "/", "_"])
def test_a_moodle_download_is_grouped_by_student(name, joint):
    found, _ = read(
        {
            f"Ann Ash_11_assignsubmission_file{joint}a.py": ONE,
            f"Ann Ash_11_assignsubmission_file{joint}b.py": ONE,
            f"Bo Birch_12_assignsubmission_file{joint}b.py": TWO,
            f"Di Döll_14_assignsubmission_file{joint}w.ZIP": zipped({"w.zip": zipped({"z.py": ONE})}),
        },
        name,
    )
    assert pairs(found) == {("Ann Ash", "Di Döll")}


def test_a_zip_is_not_paired_with_its_unpacked_copy():
    assert pairs(read({"ann.zip": zipped({"a.py": ONE}), "ann/a.py": ONE, "bob.py": TWO}, "sum")[0]) == set()


def test_names_that_only_look_like_canvas_stay_apart():
    found, _ = read({"hw_2026_1_ann.py": ONE, "hw_2026_2_bob.py": ONE})
    assert pairs(found) == {("hw_2026_1_ann.py", "hw_2026_2_bob.py")}


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"sum/ann.py": ONE, "sum/bob/a.py": ONE}, "sum.zip"),
        ({"sum\\ann.py": ONE, "sum\\bob\\a.py": ONE}, "sum.zip"),
        ({"../ann.py": ONE, "/bob/a.py": ONE}, "sum.zip"),
        ({"all.zip": zipped({"ann.py": ONE, "bob/a.py": ONE})}, "downloads"),
    ],
)
def test_a_folder_is_found_however_it_was_zipped(files, name):
    assert pairs(read(files, name)[0]) == {("ann.py", "bob")}


def test_a_notebook_is_compared_as_its_code():
    r_kernel = {"language_info": {"file_extension": ".r"}}
    files = {"ann.ipynb": "\ufeff" + notebook("%time", *ONE.split("\n\n")), "bob.py": ONE, "cy.ipynb": "{"}
    found, skipped = read(files | {"di.ipynb": notebook(ONE, **r_kernel), "ed.ipynb": notebook()})
    assert pairs(found) == {("ann.ipynb", "bob.py")}
    assert skipped == {
        "week1.zip/cy.ipynb": "not a Jupyter notebook of version 4",
        "week1.zip/ed.ipynb": "a notebook with no code",
    }


def test_a_bad_zip_of_one_student_is_named_and_stops_nobody_else(monkeypatch):
    monkeypatch.setattr(sources, "_MOST_PACKED", 1 << 20)
    deep = b""
    for _ in range(50):
        deep = zipped({"a.zip": deep})
    locked = bytearray(zipped({"a.py": ONE}))
    locked[locked.rindex(b"PK\1\2") + 8] |= 1
    bad = {
        "cut.zip": (zipped({"a.py": ONE})[:-30], "damaged"),
        "deep.zip": (deep, "zips deep"),
        "flipped.zip": (zipped({"a.py": ONE}, zipfile.ZIP_STORED).replace(b"def", b"fed"), "damaged"),
        "large.zip": (zipped({"a.py": " " * (9 << 20)}), "MiB of source"),
        "locked.zip": (bytes(locked), "encrypted"),
        "lzma.zip": (zipped({"a.py": ONE}, zipfile.ZIP_LZMA), "deflate"),
        "nested.zip": (zipped({"a.zip": bytes(9 << 20)}), "MiB of zips"),
        "work.rar": (b"Rar!", "no source"),
    }
    found, skipped = read({"ann.py": ONE, "bob.py": ONE} | {name: bad[name][0] for name in bad})
    assert pairs(found) == {("ann.py", "bob.py")}
    assert all(reason in skipped[f"week1.zip/{name}"] for name, (_, reason) in bad.items()), skipped


def test_a_download_that_is_no_zip_is_refused():
    Path("a.zip").write_text("<html>")
    with pytest.raises(InputError, match=r"cannot read a\.zip: damaged"):
        Downloads().read(Path("a.zip"))


def export(name, problems, attempts):
    """A contest's export: problems' ids by label, and sources by `label/team/attempt`."""
    feed = [{"type": "problems", "data": {"id": id, "label": label}} for label, id in problems.items()]
    feed += [
        {"type": "state", "data": {"started": None}},
        {"type": "teams", "data": {"id": "t1", "name": "Ann"}},
    ]
    files = {f"sources/{folder}/a.py": text for folder, text in attempts.items()}
    return read(files | {"event-feed.ndjson": "\n".join(map(json.dumps, feed))}, name)[0]


@pytest.mark.parametrize("part", ["", "/sources", "/sources/B"])
def test_two_years_exports_are_matched_by_problem_and_attempts_are_never_joined(part):
    export("2025", {"B": "sum"}, {"B/t1/1-WA": ONE, "B/t1/2-AC": TWO, "B/t2/3-AC": TWO})
    now = export("2026.zip", {"A": "sum", "B": "paths"}, {"A/t1/1-AC": ONE, "B/t1/2-AC": TWO})
    then = Downloads().read(Path("2025" + part))
    old, _ = matched(now, {"2025": then})
    (pair,) = Corpus(now + old).compare().pairs
    assert (pair.a, pair.b_author, pair.problem, pair.score) == ("2025/sources/B/t1/1-WA", "Ann", "A", 1)
    both = merged({"2025": then, "2026": now}, same_people=False)
    assert pairs(both) == {("Ann", "Ann (2026)"), ("(t2)", "Ann")}


def test_attempts_stay_apart_in_a_folder_copied_out_of_an_export():
    halves = [program("py", functions(seed, "py")) for seed in (1, 2)]
    found, _ = read({"t1/1-WA/a.py": halves[0], "t1/2-AC/a.py": halves[1], "t2/3-AC/a.py": halves[1]}, "A")
    assert [(pair.a, pair.score) for pair in Corpus(found).compare().pairs] == [("A/t1/2-AC", 1)]


def test_folders_of_one_name_are_one_problem_only_if_their_authors_differ():
    def problems(*authors):
        origins = {f"{n}{name}/sum": read({name: ONE}, f"{n}{name}/sum")[0] for n, name in enumerate(authors)}
        return len({one.problem for one in merged(origins, same_people=False)})

    assert (problems("ann.py", "bob.py"), problems("ann.py", "ann.py")) == (1, 2)


@pytest.mark.parametrize("name", ["2025", "2025.zip"])
def test_a_folder_of_earlier_problems_is_matched_by_their_names(name):
    now = read({"ann.py": ONE}, "sum")[0] + read({"bob.py": TWO}, "Paths.zip")[0]
    read({"sum/x.py": TWO, "sum/y.py": ONE, "paths/z.py": TWO, "gone/x.py": ONE, "gone/y.py": ONE}, name)
    old, skipped = matched(now, {name: Downloads().read(Path(name), names(now))})
    assert pairs(now + old) == {(f"y.py ({name})", "ann.py"), (f"z.py ({name})", "bob.py")}
    assert [file.path for file in skipped] == [f"{name}/gone"]


def test_earlier_downloads_of_one_name_are_matched_by_their_folders():
    def download(folder):
        return read({"ann.py": ONE}, f"{folder}/submissions.zip")[0]

    now = download("hw1") + download("hw2")
    (old,), _ = matched(now, {"old": download("old/hw2")})
    assert old.problem == "hw2/submissions.zip"
    with pytest.raises(InputError, match="has no other work for these problems"):
        matched(now, {"old": download("old/hw3")})


@pytest.mark.parametrize("name", ["week1.zip", "week1"])
def test_a_download_beside_other_files_is_not_taken_for_one_author(name):
    files = {
        "monday.zip": zipped({"ashann_11_50001_a.py": ONE, "birchbo_12_50002_a.py": TWO}),
        "friday/Cy Cedar_13_assignsubmission_file/a.py": ONE,
        "friday/Ed Elm_14_assignsubmission_file/a.py": "z = 3",
        "model.py": THREE,
    }
    found, _ = read(files, name)
    assert {one.author for one in found} == {"ashann", "birchbo", "Cy Cedar", "Ed Elm", "model.py"}
    assert list(map(set, pairs(found))) == [{"ashann", "Cy Cedar"}]


def test_an_author_cannot_pass_for_another_by_naming_files_as_a_download():
    files = {f"eve/{name}_assignsubmission_file/a.py": ONE for name in ("ann_1", "ann_2")}
    found, _ = read(files | {"ann/a.py": ONE})
    assert [one.author for one in found] == ["ann", "eve"]
