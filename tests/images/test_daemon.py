"""Images in a contest."""

import shutil

import pytest

from tests.fleet.machines import Fleet, needs_nats
from tests.images.making import SAYS_EDITION, write_problem
from tests.served import Served

SOURCE = {"source": SAYS_EDITION.decode(), "language": "toy"}


@pytest.fixture
def daemon(home, monkeypatch):
    """It shares nothing with the user's commands but its socket: not their images, and not their cache."""
    served = Served()
    served.environment |= {"XDG_DATA_HOME": str(home / "none"), "XDG_CACHE_HOME": str(home / "daemon-cache")}
    (home / "tools").mkdir()  # a machine with no compilers, which also leaves it nothing to prepare
    served.environment["PATH"] = str(home / "tools")
    with served:
        yield served


def test_a_contest_keeps_its_image_through_an_upgrade_a_removal_and_a_restore(home, judge, add_image, daemon):
    socket = "--socket", daemon.socket
    first = add_image("tools", "one")
    problem, _ = write_problem(home / "cup/edition", "one")
    settings = problem / "problem.yaml"
    settings.write_text(settings.read_text().partition("limits")[0])  # so that it is inferred, in the image
    (home / "cup/contest.yaml").write_text("image: tools\nduration: 1h\nstart_time: now\n")
    created = judge("contest", "create", "cup", "--open-registration", "--json", *socket)
    assert created["image"] == f"tools@sha256:{first}"

    def verdict():
        result = daemon.judge(**SOURCE, problem_id="A", contest_id="cup", user="ada")
        return result["verdict"], result["image"]

    assert verdict() == ("AC", first)
    [shown] = judge("languages", "--contest", "cup", "--as", "ada", "--json", *socket)["languages"]
    assert (shown["version"], shown["build_flags"], shown["image"]) == ("Toy one", "--plain", first)
    other = {"source": "print(1)", "language": "python3", "problem_id": "A", "contest_id": "cup"}
    assert "not in the image tools" in daemon.call("POST", "/v1/submissions", other, "ada").json["message"]

    second = add_image("tools", "two", *socket)
    assert verdict() == ("AC", first)
    judge("image", "remove", "tools", *socket)
    [held] = judge("image", "list", "--json", *socket)["images"]
    assert (held["name"], held["digest"], held["contests"]) == ("", first, ["cup"])
    assert not (daemon.data / "snapshots" / second).exists()

    judge("backup", "backup.tar", *socket)
    daemon.stop()
    for folder in (daemon.data, home / "daemon-cache"):
        shutil.rmtree(folder)
    judge("restore", "backup.tar", "--data", daemon.data)
    daemon.start()
    assert verdict() == ("AC", first)

    add_image("tools", "two")
    judge("contest", "edit", "cup", "--image", "tools", *socket)
    assert verdict() == ("WA", second)


def test_a_contest_pins_the_image_that_a_profile_names(home, judge, add_image, daemon):
    socket = "--socket", daemon.socket
    profile = home / "config/judge/languages/toy.toml"
    profile.write_text('image = "tools"' + profile.read_text())
    daemon.stop()
    daemon.start()
    first = add_image("tools", "one", *socket)
    write_problem(home / "cup/edition", "one")
    judge("contest", "create", "cup", "--open-registration", "--start", "now", "--duration", "1h", *socket)
    in_contest = {"problem_id": "A", "contest_id": "cup", "user": "ada"}
    assert daemon.judge(**SOURCE, **in_contest)["verdict"] == "AC"
    second = add_image("tools", "two", *socket)
    assert daemon.judge(**SOURCE, **in_contest)["image"] == first
    assert daemon.judge(**SOURCE, user="ada")["image"] == second


def test_an_upload_must_match_its_digest_and_a_contest_needs_an_image_that_exists(home, judge, daemon):
    answer = daemon.call("PUT", f"/v1/images/a?digest={'0' * 64}&languages=%7B%7D", b"other")
    assert (answer.status, daemon.call("GET", "/v1/images").json) == (400, {"images": []})
    write_problem(home / "cup/edition", "one")
    create = "contest", "create", "cup", "--duration", "1h", "--image", "lost", "--socket", daemon.socket
    assert "there is no image lost" in judge(*create, status=2)


@needs_nats
def test_a_bare_machine_of_the_fleet_gets_the_image_and_the_profile_from_the_daemon(home, judge, add_image):
    digest = add_image("tools", "one")
    write_problem(home / "cup/edition", "one")
    with Fleet() as daemon:
        machine = daemon.invite("lab")
        machine.environment |= {f"XDG_{kind}_HOME": str(home / "lab") for kind in ("CONFIG", "DATA", "CACHE")}
        machine.environment["PATH"] = str(home / "lab")
        machine.start().joined()
        settings = "--image", "tools", "--start", "now", "--duration", "1h", "--open-registration"
        judge("contest", "create", "cup", *settings, "--socket", daemon.socket)
        result = daemon.judge(**SOURCE, problem_id="A", contest_id="cup")
    assert (result["verdict"], result["image"], result["worker"]) == ("AC", digest, "lab")
