"""The manual's recipe, with real compilers."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.judging.making import PROBLEMS
from tests.served import Served


@pytest.mark.install
@pytest.mark.timeout(1200)
@pytest.mark.skipif(not shutil.which("mmdebstrap"), reason="mmdebstrap is not installed")
def test_the_manuals_recipe_gives_an_image_that_judges_a_contest(home, judge):
    manual = (Path(__file__).parents[2] / "docs/reference/images.md").read_text()
    subprocess.run(re.search(r"mmdebstrap .*", manual)[0].split(), check=True, cwd=home)
    added = judge("image", "add", "finals", "contest.tar", "--json")
    assert set(added["languages"]) == {"c", "cpp", "java", "pypy3", "python3"}
    for name in ("sum", "queens", "guess"):
        shutil.copytree(PROBLEMS / name, home / "finals" / name)
    (home / "finals/contest.yaml").write_text("image: finals\nduration: 1h\n")
    judge("check", "finals")
    with Served() as daemon:
        created = judge("contest", "create", "finals", "--json", "--socket", daemon.socket)
        works = {each["subject"] for each in created["findings"] if each["message"] == "works"}
        assert works == set(added["languages"])
        assert daemon.call("GET", "/v1/submissions/1").json["image"] == added["digest"]
