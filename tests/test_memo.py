import time
from itertools import count

import pytest

import judged.memo
from judged.memo import fact_about, key_of, remembered


@pytest.fixture
def memo(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "judge/memo"


def test_a_value_is_made_again_for_another_key_or_when_it_no_longer_holds(memo):
    make = count().__next__
    assert [remembered(key_of(part), int, make) for part in ("a", "b", "a")] == [0, 1, 0]
    assert [remembered(key_of("a"), int, make, holds=bool) for _ in range(2)] == [2, 2]


@pytest.mark.parametrize(
    "damage", [lambda kept: b"", lambda kept: bytes(len(kept)), lambda kept: kept.replace(b"old", b"odd")]
)
def test_a_damaged_value_is_made_again(memo, damage):
    remembered("key", str, lambda: "old")
    [path] = memo.rglob("key")
    path.write_bytes(damage(path.read_bytes()))
    assert [remembered("key", str, lambda: "new"), remembered("key", str, lambda: "newer")] == ["new", "new"]


def test_the_cache_is_bounded_and_keeps_what_is_new(memo):
    for number in range(600):
        remembered(f"aa{number}", int, lambda: 1)
    assert len(list(memo.glob("*/*"))) <= 256
    assert remembered("aa599", int, lambda: 2) == 1


def test_a_fact_about_a_file_is_kept_across_processes_until_the_file_changes(memo, tmp_path):
    path, reads = tmp_path / "file", []

    def read(name):
        reads.append(path.read_text())
        return reads[-1]

    for text in "ab":
        path.write_text(text)
        time.sleep(0.06)
        for _ in range(2):
            judged.memo._fact.cache_clear()
            assert fact_about(str(path), read, keep_from=0) == text
    assert reads == ["a", "b"]
