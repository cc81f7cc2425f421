import shutil
import subprocess

import pytest

from tests.cli.test_doctor import JUDGE


def service(*words):
    return subprocess.check_output([JUDGE, "service", *words], text=True)


@pytest.mark.parametrize("words", [("--", "--listen", "127.0.0.1:8080"), ("--worker", "lab.json")])
def test_systemd_accepts_the_unit(tmp_path, words):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    (tmp_path / "judge.service").write_text(service(*words))
    done = subprocess.run(["systemd-analyze", "verify", tmp_path / "judge.service"], capture_output=True)
    assert (done.returncode, b"judge.service" in done.stderr) == (0, False)


def test_options_stay_text_in_the_unit():
    unit = service("--", "--tls-key", 'a b"%n$HOME\nUser=root', ";")
    assert r' --tls-key "a b\"%%n$$HOME\nUser=root" ";"' + "\nUser=judge\n" in unit


def test_the_apparmor_profile_names_this_program():
    assert f'profile judge "{JUDGE.resolve()}" ' in service("--apparmor")


def test_the_hosts_apparmor_accepts_the_profile():
    parser = shutil.which("apparmor_parser") or pytest.skip("apparmor_parser is not installed")
    check = [parser, "--skip-kernel-load", "--skip-cache"]
    done = subprocess.run(check, input=service("--apparmor"), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_apparmor_4_is_asked_for_user_namespaces(tmp_path, monkeypatch):
    (tmp_path / "apparmor_parser").write_text("#!/bin/sh\necho AppArmor parser version 4.0.1")
    (tmp_path / "apparmor_parser").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert {"abi <abi/4.0>,", "  userns,"} <= set(service("--apparmor").splitlines())
