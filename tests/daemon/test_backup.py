import io
import stat
import tarfile
from pathlib import Path

import pytest

from judged.errors import InputError
from judged.services.backups import restore
from judged.store.folder import DataFolder
from tests.served import WRONG, Served, slow, write_problem


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A backup taken while a job ran, and what the daemon showed of an earlier one."""
    file = tmp_path_factory.mktemp("backup") / "judge.tar"
    with Served() as daemon:
        done = daemon.judge(WRONG, "ada")
        daemon.submit(slow(1), "bob")
        assert daemon.cli("backup", file).returncode == 0
        refused = daemon.cli("backup", file, "--as", "ada")
        assert refused.returncode == 2 and list(file.parent.iterdir()) == [file]
    return file, done


def test_a_restored_daemon_shows_the_same_and_carries_on(saved, tmp_path):
    file, done = saved
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    served = Served(tmp_path)  # with no packages
    assert "Restored 2 submissions" in served.cli("restore", file, "--data", served.data).stdout
    assert stat.S_IMODE(served.data.stat().st_mode) == 0o700
    with served as daemon:
        assert daemon.get("/v1/submissions/1", "ada") == done
        assert daemon.verdict(2, "bob")["verdict"] == daemon.judge()["verdict"] == "AC"
        assert daemon.cli("restore", file, "--data", daemon.data).returncode == 2


def test_a_restore_never_replaces_data(saved, tmp_path):
    restore(saved[0], DataFolder(tmp_path))
    with pytest.raises(InputError, match="already holds"):
        restore(saved[0], DataFolder(tmp_path))


def test_files_that_a_backup_needs_are_not_pruned_while_it_is_sent(tmp_path):
    served = Served()
    for number in 1, 2:  # so that one is still unread when the client stalls
        (served.problems / f"sum/data/secret/hidden0{number}.in").write_text(f"{number}" * (4 << 20))
    with served as daemon:
        daemon.get("/v1/problems/sum")
        with daemon.request("GET", "/v1/backup") as stalled:
            write_problem(daemon.problems / "sum")
            assert daemon.ok("POST", "/v1/problems/sum/publish")["version"] == 2
            daemon.ok("DELETE", "/v1/problems/sum")  # which prunes before it answers
            (tmp_path / "judge.tar").write_bytes(stalled.read())
    restore(tmp_path / "judge.tar", restored := DataFolder(tmp_path / "data"))
    assert sum(file.stat().st_size == 4 << 20 for file in restored.snapshots.iterdir()) == 2


def with_stray_entry(whole):
    out = io.BytesIO(whole)
    with tarfile.open(fileobj=out, mode="a") as archive:
        archive.addfile(tarfile.TarInfo("../stray"))
    return out.getvalue()


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: b"some notes",
        lambda whole: whole[:2048],
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole.replace(b"1 2\n", b"1 3\n", 1),
        with_stray_entry,
    ],
)
def test_a_damaged_backup_is_refused_and_leaves_nothing(saved, tmp_path, damage):
    (file := tmp_path / "damaged.tar").write_bytes(damage(saved[0].read_bytes()))
    with pytest.raises(InputError, match="not a whole judge backup"):
        restore(file, DataFolder(tmp_path / "data"))
    assert set(tmp_path.rglob("*")) == {file, tmp_path / "data"}


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"4\n"), Path.unlink])
def test_no_backup_is_made_that_could_not_be_restored(damage, tmp_path):
    with Served() as daemon:
        daemon.get("/v1/problems/sum")
        damage(next(path for path in (daemon.data / "snapshots").iterdir() if path.read_bytes() == b"3\n"))
        refused = daemon.cli("backup", tmp_path / "judge.tar")
        assert refused.returncode == 3 and "of sum is missing or damaged" in refused.stderr
        assert not list(tmp_path.iterdir())
