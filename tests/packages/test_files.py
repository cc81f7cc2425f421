import hashlib
import os
import time

import pytest

from judged import memo
from judged.errors import InputError
from judged.packages import digest, find, read_source
from judged.packages.model import File
from tests.packages.making import Link, by_name, content, findings, icpc, write, write_zip

MIB = 1 << 20
TEXTS = {
    "short": "1 é\n2\n",
    "a line end across two chunks": "x" * (MIB - 1) + "\ny\n",
    "long lines with no final end": "x" * 50_000 + "\n" + "y" * 50_000,
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
@pytest.mark.parametrize(
    ("encoding", "mark", "end"),
    [
        ("utf-8", "", "\r\n"),
        ("utf-8", "\ufeff", "\n"),
        ("utf-8", "\ufeff", "\r\n"),
        ("utf-16-le", "\ufeff", "\r\n"),
        ("utf-16-be", "\ufeff", "\n"),
    ],
)
def test_a_file_saved_on_windows_equals_the_clean_one(loaded, tmp_path, text, encoding, mark, end):
    saved = (mark + text.replace("\n", end)).encode(encoding)
    package = loaded({"1.in": saved, "1.out": text})
    test = by_name(package)["1"]
    assert (content(test.input), test.input) == (text.encode(), test.answer)
    assert findings(package) == {("windows-text", "1.in")}
    assert (tmp_path / "sum/1.in").read_bytes() == saved


@pytest.mark.parametrize(
    ("saved", "judged"),
    [
        ("1\n" * MIB + "2\r\n" + "3\n" * MIB, "1\n" * MIB + "2\n" + "3\n" * MIB),
        ("1 2\r3\r", "1 2\n3\n"),
        ("1\r2\n", "1\r2\n"),
    ],
    ids=["CRLF only in the middle", "CR alone", "a CR that is data"],
)
def test_other_line_ends(loaded, saved, judged):
    package = loaded({"1.in": saved, "1.out": ""})
    assert content(by_name(package)["1"].input) == judged.encode()
    assert bool(package.findings) == (saved != judged)


@pytest.mark.parametrize(
    "data",
    [b"\x89PNG\r\n\x00", b"\xff\xfe\x00\xd8\r\n", b"\xff\xfe\x80\x81", b"a\r\n" * MIB + b"\x01"],
    ids=["image", "not UTF-16", "no text", "binary at the end"],
)
def test_a_binary_file_is_untouched(loaded, work, data):
    package = loaded({"1.in": data, "1.out": ""})
    assert (content(by_name(package)["1"].input), package.findings, list(work.iterdir())) == (data, (), [])


def test_files_are_one_value_only_when_all_of_their_content_is_equal(loaded):
    edge = "1\n" * 50_000
    inputs = [edge + middle + edge for middle in "abab"]
    files = {f"{n}.in": text for n, text in enumerate(inputs)} | {f"{n}.out": "" for n in range(4)}
    a, b, c, d = (test.input for test in by_name(loaded(files)).values())
    assert a == c != b == d


def test_clean_files_that_differ_at_an_end_are_not_hashed(loaded, monkeypatch):
    monkeypatch.setattr(memo, "hash_of", lambda path: pytest.fail(f"{path} was hashed"))
    assert (
        len(by_name(loaded({f"{n}.{end}": "1\n" * MIB + f"{n}{end}" for n in "12" for end in ("in", "ok")})))
        == 2
    )


def test_a_digest_is_never_stale(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path = tmp_path / "1.in"
    file = File(path=str(path), size=MIB)

    def save(data):  # with the size and the modification time as they were
        path.write_bytes(data)
        os.utime(path, (1, 1))
        return hashlib.sha256(data).hexdigest()

    for letter in b"abcdefgh":
        assert save(bytes([letter]) * MIB) == digest(file)
    expected = save(b"x" * MIB)
    time.sleep(0.06)
    assert digest(file) == expected
    assert save(b"y" * MIB) == digest(file)
    time.sleep(0.06)
    assert digest(file) == hashlib.sha256(b"y" * MIB).hexdigest()


def test_finding_every_kind_of_package_below_a_folder(tmp_path):
    pair = {"1.in": "", "1.out": ""}
    kinds = {
        "day1/icpc": icpc("", {"tools/example/problem.yaml": ""}),
        "day1/polygon": {"problem.xml": ""},
        "flat": pair,
        "nested": {f"{folder}/{name}": "" for folder in ("sample", "tests/subtask1") for name in pair},
        "split": {"input/1.txt": "", "output/1.txt": ""},
    }
    for name, files in (kinds | {".hidden": pair, "docs": {"a.md": "", "up": Link("..")}}).items():
        write(tmp_path / name, files)
    write_zip(tmp_path / "zipped.zip", icpc())
    write_zip(tmp_path / "slides.zip", {"a.pdf": ""})
    assert find(tmp_path) == [tmp_path / name for name in (*kinds, "zipped.zip")]
    assert (find(tmp_path / "flat"), find(tmp_path / "docs")) == ([tmp_path / "flat"], [])


def test_reading_a_source(tmp_path):
    write(
        tmp_path,
        {"a.c": b"caf\xe9", "p/main.py": "m", "p/lib/b.py": "b", "p/.git/x": "", "p/__pycache__/c": ""},
    )
    one, many = read_source(tmp_path / "a.c", "cpp"), read_source(tmp_path / "p")
    assert (one.files, one.language, one.name) == ({"a.c": b"caf\xe9"}, "cpp", "a.c")
    assert many.files == {"main.py": b"m", "lib/b.py": b"b"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("x.c", "no such"), ("blank.c", "is empty"), ("fifo", "not a regular"), ("p", "leaves")],
)
def test_a_source_that_cannot_be_read(tmp_path, name, cause):
    write(tmp_path, {"blank.c": " \n", "p/a.c": Link("../blank.c")})
    os.mkfifo(tmp_path / "fifo")
    with pytest.raises(InputError, match=cause):
        read_source(tmp_path / name)
