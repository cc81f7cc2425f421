import errno
import os
import shutil
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from judged.errors import JudgeError
from judged.languages import Builder, CompileError, languages
from judged.languages.cache import FolderCache
from judged.sandbox import MIB
from tests.languages.tools import build, output, source_of


def says(number):
    return {"a.c": f'#include <stdio.h>\nint main() {{ puts("{number}"); }}'}


def test_the_same_source_is_built_once_and_a_changed_one_again(fresh, counting, tmp_path):
    first = build(fresh, says(1))
    again = build(Builder(counting, tmp_path / "cache"), says(1), name="elsewhere")
    assert (again.key, len(counting.builds)) == (first.key, 1)
    changed = build(fresh, says(2))
    assert (changed.key != first.key, output(fresh, changed)) == (True, "2")


def test_a_compile_error_is_kept_too(fresh, counting):
    for _ in range(2):
        counting.builds.clear()
        with pytest.raises(CompileError, match=r"a\.c:1"):
            build(fresh, {"a.c": "oops"})
    assert not counting.builds


def test_owners_share_no_builds(fresh, counting):
    for owner in ("team1", "team2", "team1"):
        fresh.build(source_of(says(1)), languages()["c"], owner=owner)
    assert len(counting.builds) == 2


def test_threads_that_build_and_run_at_once_build_each_source_once(fresh, counting):
    numbers = [n % 4 for n in range(32)]
    with ThreadPoolExecutor(16) as pool:
        printed = list(pool.map(lambda n: int(output(fresh, build(fresh, says(n)))), numbers))
    assert (printed, len(counting.builds)) == (numbers, 4)


def test_processes_that_ask_at_once_make_an_entry_once(tmp_path):
    script = """
import pathlib, time
from judged.languages.cache import FolderCache
def make():
    print("made")
    time.sleep(0.3)
    return {"a": b"1"}, {}
FolderCache(pathlib.Path("cache"), 1 << 30).get("key", make)
"""
    processes = [
        subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    assert sorted(process.communicate()[0] for process in processes) == [b"", b"", b"made\n"]


def test_a_build_that_a_crash_cut_short_is_made_again(fresh, tmp_path):
    build(fresh, says(1))
    [binary] = (tmp_path / "cache").rglob("main")
    binary.write_bytes(b"")
    assert output(fresh, build(fresh, says(1))) == "1"


def test_a_program_outlives_its_cache(fresh, tmp_path):
    program = build(fresh, says(1))
    shutil.rmtree(tmp_path / "cache")
    assert output(fresh, program) == "1"


@pytest.mark.parametrize("umask", [0o077, 0])
def test_builds_run_and_stay_private_under_any_umask(fresh, tmp_path, umask):
    before = os.umask(umask)
    try:
        assert output(fresh, build(fresh, {"main.py": "import lib.a", "lib/a.py": "print(1)"})) == "1"
    finally:
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "cache/builds").stat().st_mode) == 0o700


def test_a_full_disk_is_the_judges_fault_and_leaves_nothing(fresh, tmp_path, monkeypatch):
    def write_half(path, content):
        with open(path, "wb") as file:
            file.write(content[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        with pytest.raises(JudgeError, match="No space left"):
            build(fresh, says(1))
    assert not list((tmp_path / "cache").rglob("main"))
    assert output(fresh, build(fresh, says(1))) == "1"


def test_pruning_removes_what_was_used_longest_ago_but_nothing_in_use(tmp_path):
    cache = FolderCache(tmp_path, max_bytes=3 * MIB)

    def add(key):
        (tmp_path / ".pruned").unlink(missing_ok=True)
        cache.get(key, lambda: ({"file": bytes(MIB)}, {}))
        return "".join(sorted(path.name for path in tmp_path.glob("?")))

    assert [add(key) for key in "abcd"][-1] == "abcd"
    for age, key in enumerate("abcd"):
        os.utime(tmp_path / key, (age, age))
    cache.find("a")
    assert add("e") == "ade"


DAMAGE = {
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "one byte": lambda path: path.write_bytes(path.read_bytes().replace(b"314159", b"314158")),
    "not executable": lambda path: path.chmod(0o644),
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_build_is_made_again_for_a_new_program_and_for_one_in_use(
    fresh, counting, tmp_path, damage
):
    program = build(fresh, says(314159))
    [binary] = (tmp_path / "cache").rglob("main")
    assert output(fresh, program) == "314159"
    DAMAGE[damage](binary)
    assert output(fresh, program) == "314159"
    DAMAGE[damage](binary)
    assert output(fresh, build(fresh, says(314159))) == "314159"
    assert len(counting.builds) == 3


def test_a_damaged_note_is_not_believed(fresh, tmp_path):
    source = {"a.py": "import b; print(1)", "b.py": ""}
    build(fresh, source)
    [manifest] = (tmp_path / "cache").rglob("manifest")
    manifest.write_text(manifest.read_text().replace("a.py", "b.py"))
    assert output(fresh, build(fresh, source)) == "1"


def test_files_are_read_once_and_not_for_every_run(fresh, monkeypatch):
    build(fresh, says(1))
    build(fresh, says(1))
    monkeypatch.setattr("zlib.crc32", lambda *_: pytest.fail("read again"))
    assert output(fresh, build(fresh, says(1))) == "1"


def test_a_cache_that_is_deleted_in_mid_run_changes_no_result(fresh, tmp_path):
    program = build(fresh, {"main.py": "import time; time.sleep(0.5); import late", "late.py": "print(1)"})
    deleter = threading.Timer(0.2, shutil.rmtree, [tmp_path / "cache"])
    deleter.start()
    assert output(fresh, program) == "1"
    deleter.join()


def test_a_cache_that_is_deleted_in_mid_build_loses_nothing(tmp_path):
    deletions = [tmp_path / "cache"]

    def make():
        while deletions:
            shutil.rmtree(deletions.pop())
        return {"a": b"1"}, {}

    assert Path(FolderCache(tmp_path / "cache/builds", MIB).get("key", make).path, "a").read_text() == "1"
