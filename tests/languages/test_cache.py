import errno
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from judged.errors import JudgeError
from judged.languages import Builder, CompileError, languages
from judged.languages.cache import Cache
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
from judged.languages.cache import Cache
def make():
    print("made")
    time.sleep(0.3)
    return {"a": b"1"}, {}
Cache(pathlib.Path("cache"), 1 << 30).get("key", make)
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
    cache = Cache(tmp_path, max_bytes=3 * MIB)

    def add(key):
        (tmp_path / ".pruned").unlink(missing_ok=True)
        cache.get(key, lambda: ({"file": bytes(MIB)}, {}))
        return "".join(sorted(path.name for path in tmp_path.glob("?")))

    assert [add(key) for key in "abcd"][-1] == "abcd"
    for age, key in enumerate("abcd"):
        os.utime(tmp_path / key, (age, age))
    cache.find("a")
    assert add("e") == "ade"
