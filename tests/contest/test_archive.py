import io
import zipfile

import pytest

from judged.contest.archive import plainly_named, unzipped, zipped
from judged.source import Source
from tests.contest.samples import START


def test_a_zip_file_reads_back_whatever_its_size():
    few = {"a/é.txt": b"x" * 100_000, "empty": b""}
    for files in few, few | {f"n/{number}": b"1" for number in range(70_000)}:
        archive = zipfile.ZipFile(io.BytesIO(b"".join(zipped(files.items(), START))))
        assert archive.namelist() == list(files)
        assert all(archive.read(name) == files[name] for name in [*few, list(files)[-1]])
        assert archive.infolist()[0].compress_size < 1000
        assert archive.infolist()[0].date_time[:2] == (2030, 3)


def test_a_zip_file_is_unpacked_only_if_it_is_whole_and_stays_in_its_folder():
    files = {"a/é.txt": b"x" * 100_000, "empty": b"", "b": b"text"}
    whole = b"".join(zipped(files.items(), START))
    assert dict(unzipped(io.BytesIO(whole).read)) == files
    faulty = [whole[:end] for end in range(whole.index(b"PK\1\2") + 4)] + [whole.replace(b"text", b"next")]
    faulty += [b"".join(zipped([(name, b"")], START)) for name in ("../a", "/a", "a/../../b", "")]
    for archive in faulty:
        with pytest.raises(ValueError):
            list(unzipped(io.BytesIO(archive).read))


def test_names_lose_what_a_shell_or_a_path_would_act_on():
    names = "../-rf", "/a b;", "a_b_/c", "x" * 9 + "." * 60
    assert list(plainly_named(Source(dict.fromkeys(names, b""), "c"))) == [
        "_./_rf",
        "a_b_",
        "2_a_b_/c",
        "_" + "." * 59,
    ]
