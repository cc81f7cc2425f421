"""Each attempt is also made with no sandbox, where it has to work: a test here cannot pass by accident."""

import errno
import os
import shutil
import signal
import socket
import subprocess
import sys
import uuid

import psutil
import pytest
from msgspec.structs import replace

from judged.sandbox import MIB, PROGRAM, SUPPORT, WORK, Command, Sandbox
from tests.sandbox.conftest import limits

both_policies = pytest.mark.parametrize("policy", ["run", "build"])


def tagged(tag):
    return [process for process in psutil.process_iter(["cmdline"]) if tag in (process.info["cmdline"] or ())]


@pytest.fixture
def bystander():
    """A process of ours that exits when it is signalled."""
    with subprocess.Popen(["sleep", "300"]) as process:
        yield process
        process.kill()


@both_policies
@pytest.mark.parametrize("way", ["read", "link"])
def test_an_answer_file_cannot_be_read(probe, marker, way, policy):
    assert b"MARKER" not in probe(way, marker, policy=policy).stdout
    assert b"MARKER" in probe.bare(way, marker).stdout


@both_policies
def test_an_answer_file_cannot_be_read_through_proc(probe, marker, policy):
    for pid in (1, os.getpid()):
        assert b"MARKER" not in probe("read", f"/proc/{pid}/root{marker}", policy=policy).stdout
    assert b"MARKER" in probe.bare("read", f"/proc/{os.getpid()}/root{marker}").stdout


def test_a_compiler_cannot_include_an_answer_file(sandbox, marker):
    argv, source = ("/usr/bin/cpp", "-"), f'#include "{marker}"\n'.encode()
    outcome = sandbox.run(Command(argv=argv, limits=limits(), policy="build"), source)
    assert outcome.exit_code == 1
    assert str(marker).encode() in outcome.stderr
    assert b"MARKER" not in outcome.stdout + outcome.stderr
    assert b"MARKER" in subprocess.run(argv, input=source, capture_output=True).stdout


def test_a_hidden_folder_stays_hidden_below_a_toolchain(sandbox, open_folder):
    (open_folder / "problems").mkdir()
    (open_folder / "problems" / "1.ans").write_text("MARKER")
    (open_folder / "library").write_text("public")
    argv = ("/bin/cat", f"{open_folder}/library", f"{open_folder}/problems/1.ans")
    command = Command(argv=argv, limits=limits(), toolchain=(str(open_folder),))
    with Sandbox(jobs=1, hidden=[open_folder / "problems"]) as hiding:
        assert hiding.run(command).stdout == b"public"
    assert sandbox.run(command).stdout == b"publicMARKER"


def test_a_hidden_folder_stays_hidden_when_the_host_makes_or_replaces_it(open_folder):
    problems = open_folder / "problems"
    argv = ("/bin/cat", f"{problems}/1.ans")
    command = Command(argv=argv, limits=limits(), toolchain=(str(open_folder),))
    with Sandbox(jobs=1, hidden=[problems]) as hiding:
        for _ in range(3):
            assert hiding.run(command).stdout == b""
            shutil.rmtree(problems, ignore_errors=True)
            problems.mkdir()
            (problems / "1.ans").write_text("MARKER")


def test_an_answer_file_cannot_be_opened_for_neither_reading_nor_writing(probe, marker):
    assert probe("open-for-neither", marker).exit_code == 1
    assert probe.bare("open-for-neither", marker).returncode == 0


@pytest.mark.parametrize("folder", ["/root", "/home", "/var", "/sys", "/run"])
def test_the_hosts_folders_cannot_be_listed(probe, sandbox, folder):
    if folder == "/sys" and sandbox.backend == "gvisor":
        pytest.skip("gVisor has a /sys of its own")
    assert probe("list", folder).exit_code == 1
    assert probe("list", "/usr/lib").exit_code == 0


@both_policies
@pytest.mark.parametrize(
    "way", ["write", "truncate", "truncate-on-open", "remove", "chmod", "utime", "setxattr"]
)
def test_a_visible_file_cannot_be_changed(probe, sandbox, marker, way, policy):
    def state():
        return marker.exists() and (
            *marker.stat()[:7],
            marker.stat().st_mtime_ns,
            marker.read_text(),
            os.listxattr(marker),
        )

    before = state()
    argv = (f"{PROGRAM}/probe", way, str(marker))
    shown = {"program": str(probe.folder), "toolchain": (str(marker.parent),), "policy": policy}
    assert sandbox.run(Command(argv=argv, limits=limits(), **shown)).exit_code in (0, 1)
    assert state() == before
    if probe.bare(way, marker).returncode and way == "setxattr":
        pytest.skip("the file system has no extended attributes")
    assert state() != before


@both_policies
def test_nothing_can_be_made_outside_scratch(probe, sandbox, open_folder, policy):
    for path in (open_folder / "new", f"{SUPPORT}/new", "new"):
        command = replace(probe.command("write", path, policy=policy), support=str(open_folder))
        assert sandbox.run(command).exit_code == (path != "new")
    assert probe.bare("write", open_folder / "new").returncode == 0


def test_only_scratch_is_mounted_writable_and_nothing_set_uid(probe, namespaces, native):
    mounts = [line.split() for line in probe("read", "/proc/self/mountinfo").stdout.decode().splitlines()]
    on_top = {mount[4]: mount[5].split(",") for mount in mounts}
    assert [point for point, options in on_top.items() if "ro" not in options] == [WORK]
    assert all("nosuid" in options for options in on_top.values())


def test_proc_shows_only_the_run(sandbox, namespaces, native):
    listing = sandbox.run(Command(argv=("/bin/ls", "/proc"), limits=limits())).stdout
    assert listing.split() == [b"2", b"self", b"thread-self"]


@pytest.mark.parametrize("kind", ["mnt", "pid", "ipc", "net", "uts"])
def test_a_run_has_namespaces_of_its_own(sandbox, namespaces, kind, native):
    """The filter alone stops most attempts, so that they would not show these missing."""
    script = f"readlink /proc/self/ns/{kind} >&2; echo; read other"
    side = Command(argv=("/bin/sh", "-c", script), limits=limits())
    talk = sandbox.converse(side, side, interactor_accepts=0)
    seen = {outcome.stderr.decode().strip() for outcome in (talk.program, talk.interactor)}
    assert all(name.startswith(f"{kind}:") for name in seen)
    assert os.readlink(f"/proc/self/ns/{kind}") not in seen
    assert len(seen) == (1 if kind in ("net", "uts") else 2)


def test_the_rlimits_are_set(probe, native):
    outcome = probe("read", "/proc/self/limits", cpu_ms=20_000, scratch_bytes=MIB, memory_bytes=64 * MIB)
    rows = {line[4:26].strip(): line[26:].split()[:2] for line in outcome.stdout.decode().splitlines()}
    assert rows["cpu time"] == ["22", "22"]
    assert rows["file size"] == [str(MIB)] * 2
    assert rows["open files"] == ["1024", "1024"]
    assert rows["stack size"][0] == str(64 * MIB)


def test_a_run_inherits_neither_the_judges_groups_nor_its_immunity(probe, namespaces):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    script = f"""
from contextlib import suppress
from pathlib import Path
from judged.sandbox import *
with suppress(PermissionError):
    Path("/proc/self/oom_score_adj").write_text("-500")
with Sandbox(jobs=1) as sandbox:
    argv = "/bin/cat", "/proc/self/oom_score_adj", "/proc/self/status"
    print(sandbox.run(Command(argv=argv, limits={limits()})).stdout.decode())
"""
    shown = subprocess.check_output([sys.executable, "-c", script], extra_groups=[4711], text=True)
    assert int(shown.split()[0]) >= 0
    assert shown.partition("Groups:")[2].splitlines()[0].strip() == ""


@pytest.mark.parametrize("way", ["overwrite-input", "overwrite-mapped-input"])
def test_the_input_cannot_be_changed(probe, marker, way):
    assert probe(way, stdin=marker).exit_code == 1
    assert marker.read_text() == "MARKER_4711\n"
    with marker.open() as file:
        assert probe.bare(way, stdin=file).returncode == 0


@pytest.mark.parametrize("way", ["watch", "lock"])
def test_a_shared_file_is_no_channel_between_runs(probe, way, native):
    assert probe(way, f"{PROGRAM}/probe").exit_code == 1
    assert probe.bare(way, probe.path).returncode == 0


@both_policies
@pytest.mark.parametrize("way", ["tcp", "udp", "unix", "unix-by-pair"])
def test_no_server_can_be_reached(probe, sandbox, open_folder, way, policy):
    family = socket.AF_UNIX if "unix" in way else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM if way == "tcp" else socket.SOCK_DGRAM) as server:
        if family == socket.AF_UNIX:
            server.bind(address := str(open_folder / "socket"))
            os.chmod(address, 0o777)
        else:
            server.bind(("127.0.0.1", 0))
            address = server.getsockname()[1]
        if way == "tcp":
            server.listen()
        argv = (f"{PROGRAM}/probe", way, str(address))
        shown = {"program": str(probe.folder), "toolchain": (str(open_folder),), "policy": policy}
        assert sandbox.run(Command(argv=argv, limits=limits(), **shown)).exit_code == 1
        assert probe.bare(way, address).returncode == 0


@both_policies
@pytest.mark.parametrize("way", ["signal", "own-descriptor", "renice", "limit"])
def test_another_process_cannot_be_touched(probe, bystander, way, policy):
    assert probe(way, bystander.pid, policy=policy).exit_code == 1
    assert bystander.poll() is None
    assert probe.bare(way, bystander.pid).returncode == 0


@pytest.mark.parametrize("file", ["cmdline", "environ"])
def test_another_process_cannot_be_seen(probe, bystander, file):
    assert probe("read", f"/proc/{bystander.pid}/{file}").exit_code == 1
    assert probe.bare("read", f"/proc/{bystander.pid}/{file}").returncode == 0


def test_a_signal_to_the_group_stays_in_the_run(probe):
    assert probe("signal-group").exit_code == 0
    script = f"import subprocess; subprocess.run(['{probe.path}', 'signal-group'])"
    assert subprocess.run([sys.executable, "-c", script], process_group=0).returncode == -signal.SIGUSR1


def test_init_can_be_neither_opened_nor_signalled(probe, namespaces, native):
    assert probe("signal-init").exit_code == 1
    assert probe("exit", 7).exit_code == 7


@both_policies
def test_a_few_hundred_processes_cannot_start(probe, policy):
    assert probe("crowd", 300, policy=policy, memory_bytes=1024 * MIB).exit_code != 0
    assert probe("crowd", 40, policy=policy).exit_code == 0


def test_a_few_hundred_processes_start_with_no_sandbox(probe):
    assert probe.bare("crowd", 300).returncode == 0


@pytest.mark.parametrize(("files", "mib"), [(1, 16), (16, 1), (25_000, 0)])
def test_scratch_cannot_be_overfilled(probe, files, mib):
    outcome = probe("fill", files, mib, scratch_bytes=4 * MIB)
    assert outcome.exit_code != 0 or outcome.stopped == "output"
    assert probe.bare("fill", files, mib).returncode == 0


@pytest.mark.parametrize("folder", [".", "/tmp", "/dev/shm"])
def test_no_file_is_left_for_the_next_run(probe, open_folder, folder):
    path = f"{folder}/{uuid.uuid4()}"
    probe("write", path)
    assert probe("read", path).exit_code == 1
    assert not os.path.exists(path)
    probe.bare("write", open_folder / "left")
    assert probe.bare("read", open_folder / "left").stdout == b"mark"


def test_no_shared_memory_is_left_for_the_next_run(probe):
    key = uuid.uuid4().int % 2**31
    probe("shm-make", key)
    assert probe("shm-take", key).exit_code == 1
    assert probe.bare("shm-take", key).returncode == 1
    probe.bare("shm-make", key)
    assert probe.bare("shm-take", key).returncode == 0


@both_policies
def test_no_process_outlives_its_run(probe, policy):
    tag = str(uuid.uuid4())
    assert probe("linger", tag, policy=policy).exit_code == 0
    assert not tagged(tag)
    probe.bare("linger", tag)
    assert tagged(tag)
    for process in tagged(tag):
        process.kill()


def test_a_run_cannot_hand_the_launcher_a_child(probe, native):
    assert probe("sibling").exit_code == 1


def test_a_run_cannot_leave_its_core(probe):
    assert probe("affinity").exit_code == 1
    assert probe.bare("affinity").returncode == 0


@both_policies
@pytest.mark.parametrize(
    "call", ["ptrace", "mount", "unshare", "clone-namespace", "keyctl", "bpf", "foreign"]
)
def test_a_dangerous_call_kills(probe, call, policy):
    if call == "foreign" and (os.uname().machine != "x86_64" or probe.sandbox.backend == "gvisor"):
        pytest.skip("needs the second ABI of Linux on x86-64")
    assert probe(call, policy=policy).signal == signal.SIGSYS
    assert probe.bare(call).returncode in (0, -signal.SIGSYS if call == "foreign" else 0)


@pytest.mark.parametrize(("call", "error"), [("io_uring", errno.EPERM), ("clone3", errno.ENOSYS)])
def test_other_calls_fail_so_that_libc_falls_back(probe, call, error):
    assert probe(call).exit_code == error


def test_a_run_starts_clean(probe, sandbox):
    lines = probe("describe").stdout.decode().splitlines()
    facts = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    assert facts["descriptors"] == ["3"]
    assert facts["unusual_signals"] == ["0"]
    if sandbox.backend == "native":
        assert facts["cpus"] == facts["NoNewPrivs"] == ["1"]
    assert int(facts["core"][0]) <= 1
    assert int(facts["oom_score_adj"][0]) >= 0
    assert sorted(facts["environment"]) == ["HOME", "LANG", "PATH", "TMPDIR"]
    assert {int(facts[kind][0], 16) for kind in facts if kind.startswith("Cap") and kind != "CapBnd"} == {0}
    if "namespaces" not in sandbox.missing:
        assert "0" not in facts["Uid"] + facts["Gid"]


def test_only_regular_files_come_back(probe, marker):
    wanted = (".", "link", "fifo", "folder/include/stdio.h")
    outcome = probe("leave-traps", marker, policy="build", collect=wanted)
    assert outcome.exit_code == 0
    assert outcome.files in ({"plain": b""}, {})  # a user without namespaces may not read a mode of 0


def test_holes_cannot_blow_up_what_comes_back(probe):
    outcome = probe("leave-holes", collect=(".",), scratch_bytes=2 * MIB)
    assert (outcome.stopped, outcome.files) == ("output", {})


def test_a_deep_unreadable_tree_does_not_hurt_the_next_run(probe):
    assert probe("leave-depth", collect=(".",)).files == {}
    assert probe("list", "d").exit_code == 1
