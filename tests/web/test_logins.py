import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from judged.services import passwords
from judged.services.passwords import Throttle
from judged.services.refusals import Refusal
from tests.served import wait_for
from tests.web.site import PASSWORD, Visitor


def attempt(visitor, name, password, headers=None):
    return visitor.call("POST", "/v1/tokens", {"name": name, "password": password}, headers)


def test_there_is_no_default_password_and_no_word_on_which_names_exist(site):
    site.password("known")
    visitor = site.visitor()
    names = (site.get("/v1/me")["name"], "admin", "known")
    answers = {attempt(visitor, name, password)[::2] for name in names for password in ("", name)}
    assert answers == {(401, b'{"error":"wrong_password","message":"wrong user name or password"}')}


def test_only_hashes_are_stored_or_logged(site):
    visitor = site.visitor("stored")
    attempt(visitor, PASSWORD, "typed in the wrong field")
    kept = (
        repr(site.sql("SELECT * FROM passwords") + site.sql("SELECT * FROM sessions")) + site.log.read_text()
    )
    assert "$argon2id$" in kept
    assert not [secret for secret in (PASSWORD, visitor.token, visitor.cookie[6:]) if secret in kept]


def test_a_slip_may_be_typed_loosely_but_a_chosen_password_not(site):
    slip, visitor = site.password("loose", chosen=None), site.visitor()
    for typed in slip, slip.upper(), slip.replace("-", ""), f" {slip.replace('-', ' ')} ":
        assert attempt(visitor, " Loose ", typed).json["user"] == "loose"
    site.password("loose", chosen="Caf\u00e9-1")
    assert [attempt(visitor, "loose", typed).status for typed in ("Cafe\u0301-1", "caf\u00e91")] == [201, 401]


def test_the_cookie(site):
    site.password("baker")
    cookie = site.visitor().log_in("baker", PASSWORD).headers["Set-Cookie"]
    assert set(cookie.split("; ")[1:]) == {"HttpOnly", "Path=/", "SameSite=Lax"}


@pytest.mark.parametrize(
    "next", ["//elsewhere.invalid", "/\\elsewhere.invalid", "http://a.invalid", "/\t/a", "/a\n"]
)
def test_a_login_leads_to_no_other_site(site, next):
    site.password("led")
    assert site.visitor().log_in("led", PASSWORD, next=next).headers["Location"] == "/"


def test_a_login_leads_back_to_the_page_or_to_ones_contest(site):
    site.contest("led", ["player"])
    site.password("player")
    visitor = site.visitor()
    assert visitor.get("/problems/sum?x=1").headers["Location"] == "/login?next=%2Fproblems%2Fsum%3Fx%3D1"
    assert visitor.log_in("player", PASSWORD, next="/problems/sum").headers["Location"] == "/problems/sum"
    assert visitor.log_in("player", PASSWORD).headers["Location"] == "/contests/led"


def test_what_ends_a_login(site):
    def alive(visitor):
        return visitor.get("/").status == 200, visitor.get("/v1/me").status == 200

    site.at(0)
    visitor = site.visitor("leaver")
    visitor.post("/logout")
    assert alive(visitor) == (False, True)
    visitor = site.visitor("leaver")
    for days, expected in (6, (True, True)), (8, (False, True)), (91, (False, False)), (0, (True, True)):
        site.at(days * 24 * 60)
        assert alive(visitor) == expected
    site.password("leaver")
    assert alive(visitor) == (False, False)
    visitor = site.visitor("leaver")
    site.ok("DELETE", "/v1/users/leaver")
    site.ok("POST", "/v1/users", {"name": "leaver"})
    assert alive(visitor) == (False, False)


def test_a_stream_ends_when_its_viewer_leaves_the_jury(site):
    cup = site.contest("demoted", ["watched"])
    events = site.visitor("demoted", "jury").events("/contests/demoted/scoreboard/live?jury=1")
    assert next(events)[0] == "board"
    site.ok("PATCH", "/v1/users/demoted", {"role": "contestant"})
    cup.play("watched", minute=90)
    assert "board" not in [name for name, _ in events]


def test_only_an_admin_is_believed_about_who_they_are(site):
    other = {"X-Judge-User": "somebody"}
    assert site.visitor().get("/v1/me", other).status == 401
    for role in "contestant", "jury":
        assert site.visitor(f"as-{role}", role).get("/v1/me", other).status == 403
    assert site.visitor("as-admin", "admin").get("/v1/me", other).json["name"] == "somebody"
    assert "as-jury" in site.visitor("as-jury", "jury").get("/", other).body.decode()


@pytest.mark.parametrize("chosen", [PASSWORD, None])
def test_guessing_is_slowed_and_the_team_still_gets_in(site, chosen):
    name = "victim" if chosen else "slipped"
    password, guesser = site.password(name, chosen=chosen), Visitor(site.port, "127.0.0.3")
    answers = [attempt(guesser, name, f"guess {number}") for number in range(6)]
    assert [answer.status for answer in answers] == [401] * 5 + [429]
    assert answers[-1].headers["Retry-After"]
    assert attempt(site.visitor(), name, "a slip of the hand").status == 401
    assert attempt(site.visitor(), name, password).status == 201
    assert attempt(guesser, name, password).status == 201


def test_a_flood_from_the_teams_own_address_does_not_keep_its_slip_out():
    async def scenario():
        throttle, slip = Throttle(), passwords.generate()
        stored = await passwords.hashed(slip, generated=True, origin="imported")

        async def log_in(password, check):
            return await throttle.attempt("room", "team", check, passwords.probably_matches(password, stored))

        flood = [
            asyncio.create_task(throttle.attempt("room", "team", asyncio.Event().wait, False))
            for _ in range(1001)
        ]
        with pytest.raises(Refusal, match="too many logins"):
            await flood[-1]
        assert await log_in(slip, lambda: passwords.matches(slip, stored))
        assert sum(passwords.probably_matches(passwords.generate(), stored) for _ in range(2000)) < 10

    asyncio.run(scenario())


def test_guesses_in_parallel_are_slowed_as_much():
    async def scenario():
        throttle, checked = Throttle(), []

        async def wrong():
            checked.append(time.monotonic())
            return False

        attempts = (throttle.attempt("room", name, wrong, False) for name in ["team"] * 6 + ["TEAM"])
        await asyncio.gather(*attempts, return_exceptions=True)
        assert checked[6] - checked[5] > 0.9

    asyncio.run(scenario())


def test_a_burst_of_guesses_is_shed_and_a_burst_of_right_passwords_is_not():
    async def burst(right):
        throttle, checked = Throttle(), []

        async def check():
            checked.append(await asyncio.sleep(0))
            return right

        attempts = [asyncio.create_task(throttle.attempt("room", "team", check, False)) for _ in range(200)]
        await asyncio.wait(attempts[:190])
        for task in attempts:
            task.cancel()
        await asyncio.gather(*attempts, return_exceptions=True)
        return len(checked)

    assert asyncio.run(burst(right=True)) >= 190
    assert asyncio.run(burst(right=False)) <= 7


def test_a_room_logs_in_at_once_while_the_daemon_goes_on_answering(site):
    password = site.password("crowd", chosen="crowd")
    with ThreadPoolExecutor(40) as pool:
        visitors = [Visitor(site.port, f"127.0.1.{number}") for number in range(1, 41)]
        logins = [pool.submit(attempt, visitor, "crowd", password) for visitor in visitors]
        wait_for(lambda: any(login.done() for login in logins))
        assert site.status()["workers"]
        assert {login.result().status for login in logins} == {201}


def test_forwarded_headers_count_only_from_a_configured_proxy(site):
    forwarded = {"X-Forwarded-For": "192.0.2.1, 192.0.2.2", "X-Forwarded-Proto": "https"}
    from_its_page = forwarded | {"X-Forwarded-Host": "judge.invalid", "Origin": "https://judge.invalid"}
    site.password("far")
    direct, proxy = site.visitor(), Visitor(site.port, "127.0.0.8")
    assert (
        "Secure" not in direct.post("/login", forwarded, name="far", password=PASSWORD).headers["Set-Cookie"]
    )
    assert direct.post("/login", from_its_page, name="far", password=PASSWORD).status == 403
    cookie = proxy.post("/login", from_its_page, name="far", password=PASSWORD).headers["Set-Cookie"]
    assert cookie.startswith("__Host-judge=") and "Secure" in cookie
    attempt(proxy, "far", PASSWORD, {"X-Forwarded-For": "2001:db8::1:2, 127.0.0.9"})
    seen = [
        line.rpartition("=")[2] for line in site.log.read_text().splitlines() if " login user=far " in line
    ]
    assert seen == ["127.0.0.1", "192.0.2.2", "2001:db8::/64"]
