import json
import subprocess

import pytest

from tests.images.making import PROFILE, packed, system
from tests.served import JUDGE


@pytest.fixture
def home(tmp_path, monkeypatch, sandbox):
    """A user with no images and no daemon, who has the profile of the toy language."""
    if "namespaces" in sandbox.missing:
        pytest.skip("images need namespaces")
    for kind in ("CONFIG", "DATA", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind.lower()))
    monkeypatch.setenv("JUDGE_SOCKET", str(tmp_path / "no-daemon"))
    (tmp_path / "config/judge/languages").mkdir(parents=True)
    (tmp_path / "config/judge/languages/toy.toml").write_text(PROFILE)
    return tmp_path


@pytest.fixture
def judge(home):
    def run(*words, status=0):
        done = subprocess.run([*JUDGE, *map(str, words)], capture_output=True, text=True, cwd=home)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in words else done.stdout + done.stderr

    return run


@pytest.fixture
def add_image(home, judge):
    def add(name, edition, *options):
        (home / "system.tar").write_bytes(packed(system(edition)))
        return judge("image", "add", name, "system.tar", "--json", *options)["digest"]

    return add
