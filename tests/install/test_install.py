"""Install the project the ways that users do, and judge with it from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

CHECKOUT = Path(__file__).parents[2]
SOLUTION = "problems/sum/submissions/accepted/sum.c"


@pytest.fixture
def wheel():
    (path,) = (CHECKOUT / "dist").glob("*.whl")
    return path


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    shutil.copytree(CHECKOUT / "problems" / "sum", tmp_path / "problems" / "sum")
    monkeypatch.chdir(tmp_path)
    for name in ("PIPX_HOME", "UV_TOOL_DIR", "SHIV_ROOT", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for name in ("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "bin"))


def need(program):
    if not shutil.which(program) or subprocess.run([program, "--version"], capture_output=True).returncode:
        pytest.skip(f"{program} is not installed")
    return shutil.which(program)


def judges(judge):
    """Through both doors."""

    def ask(*words):
        return subprocess.run([judge, *words, "--json"], capture_output=True, text=True)

    assert subprocess.check_output([judge, "--version"], text=True).startswith("judge 0.")
    assert json.loads(ask("run", "problems/sum", SOLUTION).stdout)["verdict"] == "AC"
    with subprocess.Popen(
        [judge, "serve", "--data", "data", "--problems", "problems", "--socket", "s"]
    ) as daemon:
        try:
            deadline = time.monotonic() + 120
            while ask("problem", "show", "sum", "--socket", "s").returncode:
                assert daemon.poll() is None
                assert time.monotonic() < deadline
            assert json.loads(ask("submit", "sum", SOLUTION, "--socket", "s").stdout)["verdict"] == "AC"
        finally:
            daemon.terminate()


def test_the_wheel_holds_only_its_own_packages(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"judge", "judged"}
    assert "judged/profiles/languages/cpp.toml" in names


@pytest.mark.parametrize("python", ["python3.11", "python3.12", "python3.13", "python3.14"])
def test_pip_installs_the_wheel(wheel, python):
    subprocess.run([need(python), "-m", "venv", "venv"], check=True)
    subprocess.run(["venv/bin/pip", "install", "--quiet", wheel], check=True)
    assert os.access("venv/bin/judged", os.X_OK)
    judges("venv/bin/judge")


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["pipx install", "uv tool install"])
def test_a_tool_installer_installs_it(wheel, installer, origin):
    program, *words = installer.split()
    source = wheel if origin == "wheel" else f"git+file://{CHECKOUT}"
    subprocess.run([need(program), *words, "--python", os.path.realpath(sys.executable), source], check=True)
    judges("bin/judge")


def test_the_single_file_runs_from_any_folder():
    shutil.copy(CHECKOUT / "dist" / "judge", "judge")
    judges("./judge")
