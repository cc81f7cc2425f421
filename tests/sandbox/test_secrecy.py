"""Runs on secret tests share no file with others. Each channel is first seen to work between shown runs."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from judged.folders import cache_folder
from judged.languages import Builder, languages
from judged.sandbox import PROGRAM, SUPPORT, WORK, Command, Sandbox, elf, identity
from judged.sandbox.runtime import Runtime, runtime_of
from judged.sandbox.view import RootView, mounts_of
from judged.source import Source
from tests.languages.tools import PROGRAMS, installed
from tests.sandbox.conftest import limits


def secret(command):
    return replace(command, secret=True)


def shell(script, **fields):
    return Command(argv=("/bin/sh", "-c", script), limits=limits(), **fields)


def said(sandbox, command, stdin=b""):
    outcome = sandbox.run(command, stdin)
    assert (outcome.exit_code, outcome.stderr) == (0, b"")
    return outcome.stdout.decode().strip()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture
def fresh(full, tmp_path, monkeypatch):
    """A full sandbox that has copied nothing yet."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with Sandbox(jobs=1, full=True, backend=full.backend) as sandbox:
        yield sandbox


@pytest.fixture
def tool(open_folder):
    """A command whose interpreter, installed outside the system's folders, prints a file of its own."""
    write(open_folder / "kit/lib/deep/word", "old")
    program = write(open_folder / "kit/bin/say", f"#!/bin/sh\ncat {open_folder}/kit/lib/deep/word\n")

    def command(name):
        write(open_folder / name / "main", "")
        shown = {"toolchain": (f"{open_folder}/kit",), "program": str(open_folder / name)}
        return Command(argv=(str(program),), limits=limits(), secret=True, **shown)

    return command


def test_every_file_in_view_is_a_copy(fresh, probe, open_folder, native):
    write(open_folder / "kit/file", "")
    write(open_folder / "support/file", "")
    shown = {"support": f"{open_folder}/support", "toolchain": (f"{open_folder}/kit",)}
    command = replace(probe.command("inodes"), **shown)
    inside = dict(line.split(" ", 1)[::-1] for line in said(fresh, secret(command)).splitlines())
    assert {"/", "/dev/null", f"{PROGRAM}/probe", f"{SUPPORT}/file", f"{open_folder}/kit/file"} <= set(inside)
    outside = said(fresh, replace(command, argv=(*command.argv, *inside))).splitlines()
    assert len(outside) == len(inside) > 100
    shared = {path for inode, path in (line.split(" ", 1) for line in outside) if inside[path] == inode}
    shared.discard(WORK)  # a new tmpfs for each run, which may get the device number of one that is gone
    assert shared <= (
        set() if identity.privileged() else {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"}
    )


@pytest.mark.parametrize("place", [PROGRAM, SUPPORT, "toolchain"])
def test_the_page_cache_carries_nothing_to_a_later_run(full, probe, place, tmp_path):
    folder = tmp_path / "files"
    shutil.copytree(probe.folder, folder)
    path = f"{folder if place == 'toolchain' else place}/cold"
    files = {"program": str(folder), "support": str(folder), "toolchain": (str(folder),)}
    touch = replace(probe.command("faults", path), **files)
    (folder / "cold").write_bytes(os.urandom(1 << 20))

    def warmed_by(command):
        with (folder / "cold").open() as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        said(full, command)
        return probe.bare("faults", folder / "cold").stdout == b"0"

    if warmed_by(shell("true")):
        pytest.skip("this file system keeps its files in memory")
    said(full, secret(shell("true", **files)))  # copying reads the original
    assert warmed_by(touch)
    assert not warmed_by(secret(touch))


@pytest.mark.parametrize("path", [f"{PROGRAM}/probe", "/bin/sh", "/etc/ld.so.cache"])
def test_a_futex_carries_nothing_to_a_run_under_way(full, probe, path):
    def heard(sleeper, waker):
        return full.converse(sleeper, waker, interactor_accepts=0).interactor.exit_code == 0

    sleeper, waker = probe.command("futex-wait", path), probe.command("futex-wake", path)
    assert heard(sleeper, waker) == (full.backend == "native")  # gVisor shares no futex at all
    assert not heard(secret(sleeper), waker)


@pytest.mark.parametrize("id", languages())
def test_each_language_runs_on_copies_alone(full, id):
    language, builder = installed(id), Builder(full, cache_folder())
    [path] = PROGRAMS.glob("python3.*" if id == "pypy3" else f"{id}.*")
    program = builder.build(Source({f"tasks{path.suffix}": path.read_bytes()}), language)
    for task in (b"hello 4\n", b"threads 4\n"):
        assert said(full, secret(program.command(limits())), task) == "4"


@pytest.mark.parametrize(
    ("id", "source"),
    [
        ("python3", "import decimal, ctypes, zlib, hashlib, sqlite3, os; os.system('echo é | sort')"),
        ("python3", "import multiprocessing as m; m.Array('i', 9); print(*m.Pool(2).map(str, 'é'))"),
        ("pypy3", "import decimal, ctypes, zlib, hashlib, fractions; print('é')"),
        ("ruby", "%w[set prime bigdecimal json digest].each { require _1 }; puts 'É'.downcase"),
        ("javascript", "require('crypto').randomBytes(1); console.log('É'.toLocaleLowerCase('fr'))"),
        (
            "c",
            '#include <locale.h>\nint main() { setlocale(LC_ALL, ""); __builtin_printf("%lc", 233); }',
        ),
    ],
)
def test_a_languages_libraries_are_there(full, id, source):
    language = installed(id)
    program = Builder(full, cache_folder()).build(
        Source({f"a{language.extensions[0]}": source.encode()}), language
    )
    assert said(full, secret(program.command(limits()))) == "é"


def test_a_script_gets_the_commands_that_it_names(fresh, open_folder):
    write(open_folder / "run", '#!/bin/sh\nexec "$(dirname "$0")/next"\n')
    write(open_folder / "next", "#!/usr/bin/env bash\necho ab | rev | perl -Mbigint -pe 's/a/2**64/e'\n")
    command = Command(argv=(f"{PROGRAM}/run",), limits=limits(), program=str(open_folder), secret=True)
    assert said(fresh, command) == f"b{2**64}"


@pytest.mark.parametrize(
    "argv",
    [
        ("/bin/bash", f"{PROGRAM}/main.sh"),
        ("/usr/bin/env", "perl", f"{PROGRAM}/main.pl"),
        ("/bin/sh", "-c", f"exec perl {PROGRAM}/main.pl"),
        ("/usr/bin/perl", f"{PROGRAM}/main.pl"),
    ],
)
def test_a_language_that_has_no_shipped_profile_finds_its_files(fresh, open_folder, argv):
    write(open_folder / "main.sh", "echo ko | rev")
    write(open_folder / "main.pl", "use List::Util 'maxstr'; print maxstr('a', 'ok')")
    assert said(fresh, Command(argv=argv, limits=limits(), program=str(open_folder), secret=True)) == "ok"


@pytest.mark.parametrize(("source", "runs"), [("import extra", 1), ("__import__('ex' + 'tra')", 2)])
def test_pythons_packages_are_copied_once_a_program_wants_one(fresh, open_folder, tmp_path, source, runs):
    package = write(open_folder / "kit/lib/python3.11/site-packages/extra.py", "found")
    package.chmod(0o644)
    complaint = "echo \"No module named 'extra'\" >&2; exit 1"
    load = f"cat {package} 2>&- || {{ {complaint}; }}"
    python = write(open_folder / "kit/bin/snake", f"#!/bin/sh\ngrep -q os $1 || {load}")

    def command(name, text):
        shown = {"toolchain": (f"{open_folder}/kit",), "program": str(open_folder / name)}
        write(open_folder / name / "main.py", text)
        return Command(argv=(str(python), f"{PROGRAM}/main.py"), limits=limits(), **shown)

    said(fresh, secret(command("plain", "import os")))
    assert not list(tmp_path.rglob("extra.py"))
    repairs = []
    wanting = replace(command("wanting", source), secret=True, repair=lambda: bool(repairs.append(1)))
    assert (said(fresh, wanting), len(repairs)) == ("found", runs)


def test_the_copies_follow_an_upgrade(fresh, tool, open_folder):
    assert said(fresh, tool("first")) == "old"
    write(open_folder / "kit/lib/deep/word", "new")
    assert said(fresh, tool("second")) == "new"
    shutil.rmtree(open_folder / "kit/lib/deep")
    write(open_folder / "kit/lib/deep-2/word", "newer")
    (open_folder / "kit/lib/deep").symlink_to(open_folder / "kit/lib/deep-2")
    assert said(fresh, tool("third")) == "newer"
    (open_folder / "kit/lib/deep-2/word").unlink()
    assert fresh.run(tool("fourth")).exit_code == 1


def test_a_copy_that_was_damaged_at_rest_is_made_again(fresh, tool, tmp_path):
    said(fresh, command := tool("first"))
    [copy] = tmp_path.rglob("word")
    before = copy.stat()
    copy.write_text("bad")
    os.utime(copy, ns=(before.st_atime_ns, before.st_mtime_ns))
    with Sandbox(jobs=1, full=True) as restarted:
        assert said(restarted, command) == "old"


@pytest.mark.parametrize("lost", ["word", "cat", "secret"])
def test_a_run_that_fails_for_a_lost_copy_is_repeated(fresh, tool, tmp_path, lost):
    said(fresh, command := tool("first"))
    subprocess.run(["rm", "-r", *tmp_path.rglob(lost)], check=True)
    assert said(fresh, command) == "old"


def test_hidden_folders_and_links_out_of_view_are_not_copied(full, tool, open_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    write(open_folder / "kit/problems/1.ans", "MARKER")
    (open_folder / "kit/link").symlink_to(write(open_folder / "2.ans", "MARKER"))
    with Sandbox(jobs=1, full=True, hidden=[open_folder / "kit/problems"]) as hiding:
        assert said(hiding, tool("first")) == "old"
    assert not list(tmp_path.rglob("*.ans"))


def test_workers_can_fill_one_mirror_at_once(fresh, tool):
    with Sandbox(jobs=1, full=True) as other, ThreadPoolExecutor() as threads:
        assert list(threads.map(said, [fresh, other], [tool("a"), tool("b")])) == ["old", "old"]


@given(st.lists(st.tuples(st.integers(4, 1000), st.binary(min_size=1, max_size=8)), max_size=6))
def test_a_mangled_program_is_read_without_error(tmp_path_factory, changes):
    content = bytearray(Path("/bin/true").read_bytes())
    for offset, replacement in changes:
        content[offset : offset + len(replacement)] = replacement
    (path := tmp_path_factory.getbasetemp() / "mangled").write_bytes(content)
    assert "libc.so.6" in elf.linkage(str(path)).libraries or changes


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("import os, extra.part as e", True),
        ("try: from extra.part import x", True),
        ("m = __import__('extra')", True),
        ("from os import extra", False),
        ("import os as extra  # extra", False),
        ("x = __import__('posix').listdir('a.extra')", False),
    ],
)
def test_only_an_import_of_a_package_counts_as_wanting_it(tmp_path, text, wanted):
    (tmp_path / "extra").mkdir()
    runtime = Runtime(frozenset(), elf.Linkage(), frozenset([str(tmp_path)]))
    assert bool(runtime.with_packages_of(RootView("", (str(tmp_path),), ()), text.encode()).paths) == wanted


def test_a_plain_python_program_copies_no_packages(full):
    source = Source({"a.py": b"import sys, math\nfrom collections import deque"})
    command = Builder(full, cache_folder()).build(source, installed("python3")).command(limits())
    runtime = runtime_of(command, mounts_of(command, ()).view, command.program)
    assert not [path for path in runtime.paths if path.endswith("-packages")]
