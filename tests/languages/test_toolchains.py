import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import judged
from judged.languages import MissingToolchain, languages, toolchain

ASK = "from judged.languages import *; print(toolchain(languages()['toy']).fingerprint)"
PROFILE = """
name = "Toy"
extensions = [".toy"]
install = "toy-dev"
tools = { toy = "toy" }
probe = '"$toy"'
compile = "{toy}"
run = "{toy}"
self_test = ""
"""


@pytest.fixture
def toy(add_profile):
    add_profile("toy", PROFILE)
    return languages()["toy"]


def test_a_missing_tool_is_named_with_its_fix(toy):
    with pytest.raises(MissingToolchain, match=r"Toy is not installed: toy is not on PATH\. Install toy-dev"):
        toolchain(toy)


def test_a_later_command_does_not_ask_the_tool_again(toy, add_tool, tmp_path):
    add_tool("toy", f"echo asked >> {tmp_path}/log; echo version=1")
    assert (
        subprocess.check_output([sys.executable, "-c", ASK], text=True).strip() == toolchain(toy).fingerprint
    )
    assert (tmp_path / "log").read_text() == "asked\n"


def test_an_upgrade_is_noticed_without_a_restart(toy, add_tool):
    add_tool("toy", "echo version=1")
    old = toolchain(toy)
    add_tool("toy", "echo version=1.1")
    assert (old.version, toolchain(toy).version) == ("1", "1.1")
    assert toolchain(toy).fingerprint != old.fingerprint


def test_only_the_prefix_behind_a_shim_is_shown_and_a_switch_is_noticed(toy, add_tool, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for version in ("1", "22"):
        add_tool("real", "", prefix=f".pyenv/versions/{version}")
    add_tool("toy", "v=$(cat ~/.pyenv/version); echo toy=$HOME/.pyenv/versions/$v/bin/real", prefix=".pyenv")
    for version in ("1", "22"):
        (tmp_path / ".pyenv/version").write_text(version)
        assert toolchain(toy).paths == (f"{tmp_path}/.pyenv/versions/{version}",)


def test_a_shim_with_nothing_behind_it_is_passed_over(toy, add_tool):
    add_tool("toy", "echo version=real", prefix="real")
    add_tool("toy", "exit 127", prefix="shims")
    assert toolchain(toy).version == "real"


@pytest.mark.parametrize("prefix", ["home", "home/.local", "."])
def test_a_home_folder_is_never_shown(toy, add_tool, tmp_path, monkeypatch, prefix):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    tool = add_tool("toy", "", prefix=prefix)
    assert toolchain(toy).paths == (str(tool),)


@pytest.mark.parametrize("symlinks", [True, False])
def test_python_is_never_a_virtualenvs(add_profile, tmp_path, monkeypatch, symlinks):
    venv.create(tmp_path / "venv", symlinks=symlinks)
    monkeypatch.setenv("PATH", str(tmp_path / "venv" / "bin"))
    found = toolchain(languages()["python3"])
    [python] = found.variables["python"]
    assert Path(python).is_relative_to(Path(sys.base_prefix).resolve())
    assert not any(Path(path).is_relative_to(tmp_path) for path in found.paths)


def test_the_fingerprint_goes_by_content_and_not_by_path_or_time(toy, add_tool):
    script = 'echo version=1; echo "library=${0%/*}"; echo "folders=:$0:/usr"'
    os.utime(add_tool("toy", script, prefix="here"), (1, 1))
    first = toolchain(toy)
    add_tool("toy", script, prefix="elsewhere")
    moved = toolchain(toy)
    assert (moved.fingerprint, moved.paths != first.paths) == (first.fingerprint, True)
    os.utime(add_tool("toy", script.replace("; ", " ;"), prefix="elsewhere"), (1, 1))
    assert toolchain(toy).fingerprint != first.fingerprint


def test_an_upgrade_of_the_judge_that_changes_heap_flags_changes_the_fingerprint(toy, add_tool, tmp_path):
    add_tool("toy", "echo version=1")
    shutil.copytree(Path(judged.__file__).parent, tmp_path / "judged")
    ask = [sys.executable, "-c", ASK]
    before = subprocess.check_output(ask, cwd=tmp_path)
    code = tmp_path / "judged/languages/commands.py"
    code.write_text(code.read_text().replace("heap // 8", "heap // 10"))
    assert subprocess.check_output(ask, cwd=tmp_path) != before
