import pytest

from judge.files import saving
from judge.views.slips import sheet_of
from judged.errors import InputError
from judged.schema.accounts import Slip


def save(path, content, **terms):
    with saving(path, **terms) as file:
        file.write(content)


def test_only_an_empty_file_or_an_earlier_output_is_replaced(tmp_path):
    (path := tmp_path / "out").touch()
    save(path, b"<report> one", replaces=b"<report>")
    save(path, b"precious", replaces=b"<report>")
    (tmp_path / "link").symlink_to(path)
    (tmp_path / "dangling").symlink_to("nowhere")
    for name in "out", "link", "dangling", ".":
        with pytest.raises(InputError, match="exists"):
            save(tmp_path / name, b"<report> two", replaces=b"<report>")
    assert path.read_bytes() == b"precious"


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_output(tmp_path):
    with pytest.raises(InputError, match="the output is in"), saving(tmp_path / "out") as file:
        file.write(b"mine")
        (tmp_path / "out").write_text("theirs")
    assert {path.read_text() for path in tmp_path.iterdir()} == {"mine", "theirs"}


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), saving(tmp_path / "out"):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_passwords_that_were_made_before_an_error_are_still_written(tmp_path):
    with pytest.raises(KeyboardInterrupt), sheet_of(tmp_path / "slips.html", "Cup", None) as slips:
        slips.append(Slip("ann", "secret-words", "Ann Lee", url="https://judge.example.org"))
        raise KeyboardInterrupt
    assert all(
        words in (tmp_path / "slips.html").read_text() for words in ("secret-words", "Ann Lee", "example.org")
    )
