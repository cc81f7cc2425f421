"""Images on a setter's machine."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.images.making import PROFILE, container, packed, system, toy, write_problem
from tests.served import JUDGE, wait_for


def kept(home):
    return sorted(
        path.stem for path in (*home.glob("data/judge/images/*.tar"), *home.glob("cache/*/images/[!.]*"))
    )


def test_an_image_is_added_used_replaced_and_removed(home, judge, add_image):
    problem, source = write_problem(home / "problem", "one")
    first = add_image("tools", "one")
    [listed] = judge("image", "list", "--json")["images"]
    assert (listed["name"], listed["digest"], listed["languages"]) == ("tools", first, {"toy": "Toy one"})
    result = judge("run", problem, source, "--image", "tools", "--json")
    assert (result["verdict"], result["image"]) == ("AC", first)

    second = add_image("tools", "two")
    assert judge("run", problem, source, "--image", "tools", "--json", status=1)["verdict"] == "WA"
    assert kept(home) == [second, second]
    assert f"is sha256:{second[:12]}, not" in judge(
        "run", problem, source, "--image", f"tools@sha256:{first}", status=2
    )
    judge("image", "remove", "tools")
    assert kept(home) == []
    assert "there is no image tools" in judge("image", "remove", "tools", status=2)


def test_each_contests_image_holds_below_its_folder_and_the_host_never_stands_in(home, judge, add_image):
    for edition in ("one", "two"):
        problem, source = write_problem(home / "all" / edition / "problem", edition)
        (home / "all" / edition / "contest.yaml").write_text(f"image: {edition}\n")
        assert f"contest.yaml: there is no image {edition}; add it" in judge("run", problem, source, status=2)
        add_image(edition, edition)
    report = judge("check", "all", "--only", "submissions", "--json")
    assert [package["submissions"][0]["verdict"] for package in report["packages"]] == ["AC", "AC"]
    (home / "a.py").write_text("print('two')")
    assert "Python 3 is not in the image" in judge("run", problem, "a.py", status=2)
    assert judge("run", problem, "a.py", "--image", "none", "--json")["image"] == ""


def test_a_profile_can_name_an_image(home, judge, add_image):
    problem, source = write_problem(home / "problem", "one")
    profile = home / "config/judge/languages/toy.toml"
    profile.write_text('image = "tools"' + profile.read_text())
    assert "there is no image tools" in judge("run", problem, source, status=2)
    digest = add_image("tools", "one")
    shutil.rmtree(home / "cache")
    assert judge("run", problem, source, "--json")["image"] == digest


def test_a_checkers_scripts_run_in_the_image_too(home, judge, add_image):
    problem, source = write_problem(home / "problem", "unused")
    (problem / "output_validator").mkdir()
    (problem / "output_validator/run").write_text("#!/bin/sh\ntoy -c 'exit 42'\n")
    add_image("tools", "one")
    assert judge("run", problem, source, "--image", "tools", "--json")["verdict"] == "AC"


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("a", "bare.tar", "no language works in it"),
        ("a", "missing.tar", "there is no such file"),
        ("a", ".", "it is a folder"),
        ("../a", "bare.tar", "cannot name an image"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(home, judge, name, source, cause):
    (home / "bare.tar").write_bytes(packed(system(edition=None)))
    assert cause in judge("image", "add", name, source, status=2)
    assert not list(home.glob("*/judge/images/*"))


@pytest.mark.skipif(
    not (shutil.which("docker-registry") and shutil.which("skopeo")),
    reason="needs docker-registry and skopeo",
)
def test_an_image_comes_from_a_registry_and_keeps_its_path(home, judge):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "{}:{}".format(*(place := free.getsockname()))
    settings = f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {home}/registry}}}}\n"
    (home / "registry.yml").write_text(f"{settings}http: {{addr: '{address}'}}\n")
    layers = [system(edition=None), [toy("far", "opt/toy/bin")]]
    (home / "oci.tar").write_bytes(container(layers, env=["PATH=/opt/toy/bin:/bin"]))

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(place) == 0

    with subprocess.Popen(
        ["docker-registry", "serve", home / "registry.yml"], stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_for(listening)
            push = ["skopeo", "copy", "-q", "--dest-tls-verify=false", "oci-archive:oci.tar"]
            subprocess.run([*push, f"docker://{address}/toy:1"], check=True, cwd=home)
            pulled = judge("image", "add", "pulled", f"{address}/toy:1", "--json")
            assert "skopeo says" in judge("image", "add", "other", f"{address}/toy:2", status=2)
        finally:
            server.kill()
    assert pulled["languages"] == {"toy": "Toy far"}
    assert judge("image", "add", "same", "oci.tar", "--json")["digest"] == pulled["digest"]


@pytest.mark.skipif(os.geteuid() != 0, reason="taking capabilities away needs root")
@pytest.mark.parametrize(
    ("host", "expected"), [("user", "Added toy"), ("user,no-namespaces,no-cgroup", "namespaces")]
)
def test_an_image_needs_no_root_and_a_host_that_cannot_enter_one_says_so(host, expected):
    with tempfile.TemporaryDirectory() as home:
        (Path(home, "judge/languages")).mkdir(parents=True)
        Path(home, "judge/languages/toy.toml").write_text(PROFILE)
        Path(home, "system.tar").write_bytes(packed(system()))
        for folder in (home, f"{home}/judge"):
            os.chmod(folder, 0o777)
        own = [f"XDG_{kind}_HOME={home}" for kind in ("CONFIG", "DATA")]
        add = "env", *own, *JUDGE, "image", "add", "toy", f"{home}/system.tar", "--socket", f"{home}/none"
        done = subprocess.run(
            [sys.executable, "-m", "tests.sandbox.arrange", host, *add],
            cwd=Path(__file__).parents[2],
            capture_output=True,
            text=True,
        )
        assert expected in done.stdout + done.stderr
        assert bool(list(Path(home).glob("judge/images/*.tar"))) == (host == "user") == (done.returncode == 0)
