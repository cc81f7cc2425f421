import os
import struct
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judged.errors import InputError
from judged.folders import work_folder
from judged.packages import archive, load, reader
from tests.packages.making import MODERN, VALIDATOR, Link, by_name, content, icpc, write, write_zip

READ_PLACES = [
    "data/secret/1.in",
    "data/secret/1.files/x",
    "problem.yaml",
    ".timelimit",
    "attachments/x",
    "include/c/x.h",
    "statement/problem.en.md",
    "output_validator/x.py",
    "input_validators/x.py",
    "submissions/accepted/x.py",
]


@pytest.mark.parametrize("place", READ_PLACES)
def test_a_symlink_cannot_leave_from_anywhere(refusal, tmp_path, place):
    write(tmp_path, {"sum-marker": "1"})
    assert f"{place}: a symlink that leaves" in refusal(icpc(MODERN, {place: Link(tmp_path / "sum-marker")}))


@pytest.mark.parametrize("place", READ_PLACES)
def test_a_fifo_is_never_opened(refusal, tmp_path, place):
    fifo = write(tmp_path / "sum", icpc(MODERN, {place: ""})) / place
    fifo.unlink()
    os.mkfifo(fifo)
    assert f"{place}: not a regular file" in refusal({})


@pytest.mark.parametrize(
    ("links", "cause"),
    [
        ({"data/secret/g": "../../../outside"}, "leaves"),
        ({"data/secret/1.in": "../../up/../outside/1.in", "up": "."}, "leaves"),
        ({"data/secret/1.in": "../../loop/../out/1.in", "loop": "loop", "out": "../outside"}, "loop"),
        ({"data/secret/1.in": "../../none/../out/1.in", "out": "../outside"}, "missing"),
        ({"data/secret/1.in": "x", "data/secret/x": "1.in"}, "loop"),
        ({"data/secret/again": ".."}, "loop"),
        ({"data/secret/a": "../../a", "a/b": "../b", "b/a": "../a"}, "loop"),
    ],
)
def test_roundabout_links(refusal, tmp_path, links, cause):
    write(tmp_path, {"outside/1.in": "", "outside/1.ans": ""})
    assert (
        cause in refusal(icpc("", {name: Link(target) for name, target in links.items()})).split(": ", 1)[1]
    )


@pytest.mark.parametrize("mark", [".git/config", "problems.yaml"])
def test_a_symlink_may_reach_its_repository_unless_the_root_is_narrower(tmp_path, work, mark):
    files = {"output_validator/v.cpp": "", "output_validator/v.h": Link("../../../lib/v.h")}
    folder = write(write(tmp_path / "repo", {mark: "", "lib/v.h": "h"}) / "day1/sum", icpc(MODERN, files))
    assert load(folder, work).problem.checkers[0].files["v.h"] == b"h"
    with pytest.raises(InputError, match="leaves"):
        load(folder, work, root=folder.parent)


def test_a_symlink_may_not_reach_the_repositorys_own_files(refusal, tmp_path):
    write(tmp_path, {".git/config": "marker"})
    assert "hidden file" in refusal(icpc("", {"attachments/a": Link("../../.git/config")}))


def test_links_that_multiply_folders_are_cut_short(refusal, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ENTRIES", 2000)
    links = {f"f{n}/{side}": Link(f"../f{n + 1}") for n in range(25) for side in "ab"}
    assert "more than 2,000 files" in refusal(
        icpc("", links | {"data/secret/g": Link("../../f0"), "f25/x": ""})
    )


@pytest.mark.parametrize(
    ("yaml", "cause"),
    [
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(5000)), "aliases"),
        ("a: &a [*a]", "alias"),
        ("a: " + "[" * 500_000, "nest"),
        ("#" * (2 << 20), "larger than"),
    ],
    ids=["wide", "deep", "circular", "nested", "long"],
)
def test_yaml_that_would_blow_up(refusal, yaml, cause):
    assert cause in refusal(icpc(yaml)).split(": ", 1)[1]


def test_modest_aliases_work(loaded):
    assert loaded(icpc("keywords: &k {memory: 64}\nlimits: {<<: *k}")).problem.limits.memory_mib == 64


def test_patterns_that_are_each_small_are_bounded_in_all(refusal):
    rules = "".join(f"  'secret/{number}{'{a,b}' * 8}': {{}}\n" for number in range(10_000))
    assert "would take too long" in refusal(icpc(MODERN, {"submissions/submissions.yaml": f"'*':\n{rules}"}))


def test_constants_and_patterns_cannot_multiply_without_end(refusal):
    files = {"submissions/submissions.yaml": f"'{'{a,b}' * 50}': {{}}"}
    assert "would take too long" in refusal(icpc(MODERN, files))
    yaml = f"{MODERN}constants: {{a: {'x' * 500_000}}}"
    assert "more than 256 MiB" in refusal(icpc(yaml, {"output_validator/v.py": "{{a}}" * 10_000}))


KEYS = "type name limits memory time_limit validation constants value languages scoring grading range args"
KEYS += " max_score require_pass input_validator_args flags accepted secret permitted score license uuid"
WORDS = st.sampled_from([*KEYS.split(), "1", "-1", "~", "''", "custom", "AC"])
YAML = st.recursive(
    WORDS,
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(WORDS, inner, max_size=2).map(
            lambda items: "{" + ", ".join(f"{key}: {value}" for key, value in items.items()) + "}"
        )
    ),
    max_leaves=4,
)


@pytest.mark.parametrize(
    "place",
    ["problem.yaml", "data/secret/test_group.yaml", "data/secret/1.yaml", "submissions/submissions.yaml"],
)
@given(key=WORDS, value=YAML)
def test_any_settings_load_or_are_refused(place, key, value):
    files = {place: f"{key}: {value}", "submissions/accepted/a.c": "x", "input_validators/v.py": VALIDATOR}
    with work_folder() as work:
        try:
            assert by_name(load(write(work / "p", icpc(MODERN + "type: scoring", files)), work))
        except InputError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("prefix", ["", "sum/", "sum\\"])
def test_a_zip_holds_the_files_or_their_folder(tmp_path, work, prefix):
    files = icpc("", {"data/secret/1.in": Link("../sample/1.in")})
    files = {prefix + name: data for name, data in files.items()} | {"__MACOSX/sum/._x": ""}
    package = load(write_zip(tmp_path / "sum.kpp", files), work)
    assert (package.zipped, package.problem.slug, package.findings) == (True, "sum", ())
    assert content(by_name(package)["secret/1"].input) == b"sample/1 in\n"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../marker": "x"}, "leaves its folder"),
        ({"a\\..\\..\\marker": "x"}, "leaves its folder"),
        ({"out": Link(".."), "out/marker": "x"}, "leaves its folder"),
        ({"a": Link("."), "b": Link("a/.."), "b/marker": "x"}, "both a folder and a file"),
        ({"a": Link("."), "attachments": Link("a/..")}, "leaves the package"),
        ({"./problem.yaml": ""}, "twice"),
    ],
)
def test_a_zip_entry_cannot_leave(tmp_path, work, files, cause):
    with pytest.raises(InputError, match=cause):
        load(write_zip(tmp_path / "sum.zip", icpc("", files)), work, root=tmp_path)
    assert not [*tmp_path.glob("marker"), *work.glob("marker")]


@pytest.mark.parametrize(("size", "cause"), [(1 << 31, "200 times its size"), (1, "not a readable zip")])
def test_a_zip_is_held_to_the_size_that_it_declares(tmp_path, work, size, cause):
    path = write_zip(tmp_path / "sum.zip", {"1.in": bytes(1 << 20)})
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, size)
    path.write_bytes(data)
    with pytest.raises(InputError, match=cause):
        load(path, work)
    assert sum(file.stat().st_size for file in work.rglob("*.in")) <= 1


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_FILES", "files"), ("_MAX_INDEX", "files"), ("MAX_UNPACKED", "unpacks to")]
)
def test_zip_limits(tmp_path, work, monkeypatch, limit, cause):
    monkeypatch.setattr(archive, limit, 3)
    with pytest.raises(InputError, match=f"refused.*{cause}"):
        load(write_zip(tmp_path / "sum.zip", icpc()), work)
    assert not list(work.iterdir())


def test_what_is_not_a_usable_zip(tmp_path, work):
    with zipfile.ZipFile(tmp_path / "b.zip", "w", zipfile.ZIP_BZIP2) as packed:
        packed.writestr("1.in", "")
    write(tmp_path, {"a.cpp": "int main() {}"})
    os.mkfifo(tmp_path / "fifo")
    causes = {"b.zip": "deflate", "a.cpp": "not a readable zip", "fifo": "not a folder", "x": "no such"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load(tmp_path / name, work)
