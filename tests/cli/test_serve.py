import os
import socket

import pytest

from judged.daemon import places
from judged.daemon.settings import DaemonSettings, read_settings
from judged.errors import InputError
from judged.store.folder import DataFolder
from tests.served import Served


def test_systemd_is_told_when_the_daemon_is_ready_and_when_it_stops():
    served = Served()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(served.folder / "notify"))
        systemd.settimeout(60)
        served.environment["NOTIFY_SOCKET"] = systemd.getsockname()
        with served:
            assert systemd.recv(100) == b"READY=1"
        assert systemd.recv(100) == b"STOPPING=1"


def test_a_user_serves_on_their_own_socket_and_the_service_on_the_systems(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(places, "SYSTEM_SOCKET", tmp_path / "system/judge.sock")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    assert places.serving_socket() == tmp_path / "judge/judge.sock"
    (tmp_path / "system").mkdir()
    assert places.serving_socket() == tmp_path / "system/judge.sock"


def test_settings_saved_on_windows_read_the_same(tmp_path):
    (file := tmp_path / "judge.toml").write_bytes(
        b"\xef\xbb\xbf# ours\r\n\r\nworkers = 3\r\nfeedback = 'full'\r\n"
    )
    assert read_settings(file) == DaemonSettings(workers=3, feedback="full")


def test_settings_read_the_same_in_another_case_or_spelling(tmp_path):
    (file := tmp_path / "judge.toml").write_text('Feedback = "FULL"\nqueue-limit = "7"\n')
    assert read_settings(file) == DaemonSettings(feedback="full", queue_limit=7)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("wrokers = 2", "wrokers"),
        ("workers = -1", "workers"),
        ("workers = 1\nWorkers = 2", "twice"),
        ("trusted_proxies = ['nowhere']", "nowhere"),
        ("workers =", "line 1|end of"),
        ("admin_group = 'no such'", "no group"),
    ],
)
def test_bad_settings_name_the_cause(tmp_path, text, words):
    (file := tmp_path / "judge.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        read_settings(file)


def test_a_folder_with_other_things_in_it_is_not_swept(tmp_path):
    (tmp_path / "snapshots").mkdir()
    with pytest.raises(InputError, match="use a new folder"):
        DataFolder(tmp_path).prepare()
    tmp_path.chmod(0o1777)
    with pytest.raises(InputError, match="shared"), DataFolder(tmp_path).claimed():
        pass
