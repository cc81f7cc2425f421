import hashlib

import pytest

from judged.errors import InputError
from judged.packages import hash_of, load
from judged.worker import files
from tests.served import write_problem


@pytest.fixture
def problem(tmp_path):
    (tmp_path / "store").mkdir()
    return load(write_problem(tmp_path / "sum", secrets=20), tmp_path).problem


def test_each_file_is_stored_under_its_hash(problem, tmp_path):
    stored = files.put(tmp_path / "store", problem)
    for test in stored.root.tests():
        content = (tmp_path / "sum/data" / f"{test.name}.ans").read_bytes()
        assert (test.answer.path, test.answer.size) == (hashlib.sha256(content).hexdigest(), len(content))
        assert (tmp_path / "store" / test.answer.path).read_bytes() == content
    assert files.put(tmp_path / "store", problem) == stored


def test_a_file_that_changes_meanwhile_is_refused(problem, tmp_path):
    (tmp_path / "sum/data/sample/1.ans").write_text("a longer answer\n")
    with pytest.raises(InputError, match=r"1\.ans changed"):
        files.put(tmp_path / "store", problem)
    assert all(hash_of(path) == path.name for path in (tmp_path / "store").iterdir())
