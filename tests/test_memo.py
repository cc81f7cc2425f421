from itertools import count

import pytest

from judged.memo import key_of, remembered


@pytest.fixture
def memo(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "judge/memo"


def test_a_value_is_made_again_for_another_key_or_when_it_no_longer_holds(memo):
    make = count().__next__
    assert [remembered(key_of(part), int, make) for part in ("a", "b", "a")] == [0, 1, 0]
    assert [remembered(key_of("a"), int, make, holds=bool) for _ in range(2)] == [2, 2]


@pytest.mark.parametrize("damage", [b"", b"\xa5ab", b"\xa2\xff\xff", b"\x07"])
def test_a_damaged_value_is_made_again(memo, damage):
    remembered("key", str, lambda: "old")
    (memo / "key").write_bytes(damage)
    assert [remembered("key", str, lambda: "new"), remembered("key", str, lambda: "newer")] == ["new", "new"]
