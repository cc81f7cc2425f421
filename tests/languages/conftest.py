import os

import pytest

from judged.folders import cache_folder
from judged.languages import Builder, languages
from tests.languages.tools import Counting, installed


@pytest.fixture(scope="session")
def builder(sandbox):
    return Builder(sandbox, cache_folder())


@pytest.fixture
def counting(sandbox):
    return Counting(sandbox)


@pytest.fixture
def fresh(counting, tmp_path):
    """A builder with nothing cached."""
    return Builder(counting, tmp_path / "cache")


@pytest.fixture(params=list(languages()))
def language(request):
    return installed(request.param)


@pytest.fixture
def add_profile(tmp_path, monkeypatch):
    """Drops a file into the config folder, as an admin would. Call it before anything reads the profiles."""
    folder = tmp_path / "config" / "judge" / "languages"
    folder.mkdir(parents=True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "own-cache"))
    return lambda id, text: (folder / f"{id}.toml").write_bytes(text.encode())


@pytest.fixture
def add_tool(tmp_path, monkeypatch):
    """Puts a shell script first on PATH."""

    def add(name, script, prefix="prefix"):
        path = tmp_path / prefix / "bin" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        for each in (path, path.parent, path.parent.parent):
            each.chmod(0o755)
        if str(path.parent) not in os.get_exec_path():
            monkeypatch.setenv("PATH", str(path.parent), prepend=":")
        return path

    return add
