"""No import loses a password, or brings an old one back."""

from tests.daemon.contests.arena import roster


def logs_in(arena, name, password):
    return arena.call("POST", "/v1/tokens", {"name": name, "password": password}).status == 201


def imported(contest, logins, **options):
    report = contest.do("POST", "/teams", {"roster": logins} | options)
    return {login["username"]: login["password"] for login in report["logins"]}, report["notes"]


def test_a_password_that_was_reset_outlasts_the_files_unless_all_are_asked_for(arena):
    contest, listed = arena.contest("reset"), roster("reset1", "reset2")
    for login in listed["logins"]:
        login["password"] = "from the file"
    imported(contest, listed)
    new = arena.ok("POST", "/v1/users/reset1/password", {})["password"]
    listed["logins"][1]["password"] = "edited in the file"

    passwords, notes = imported(contest, listed)
    assert passwords == {"reset1": None, "reset2": "edited in the file"}
    assert "reset1" in notes[-1] and "--passwords all" in notes[-1]
    assert logs_in(arena, "reset1", new) and logs_in(arena, "reset2", "edited in the file")
    imported(contest, listed, passwords="all")
    assert logs_in(arena, "reset1", "from the file")


def test_passwords_whose_slips_were_never_saved_are_made_again(arena):
    contest, listed = arena.contest("lost"), roster("lost", "used", "saved")
    first, _ = imported(contest, listed, will_confirm=True)
    assert logs_in(arena, "used", first["used"])
    arena.ok("POST", "/v1/passwords/saved", {"users": ["saved"]})
    second, _ = imported(contest, listed)
    assert second["used"] is second["saved"] is None and logs_in(arena, "lost", second["lost"])
    assert set(imported(contest, listed)[0].values()) == {None}
