import sys

from judge import remote
from judge.client import connect_to, url
from judge.output import JsonFlag, plain, print_json
from judged.errors import InputError, JudgeError

PANEL = "Submissions"


def command(json: JsonFlag = False) -> None:
    """End the login, and go back to this machine's daemon."""
    if (login := remote.saved()) is None:
        raise InputError("you are not logged in")
    remote.path().unlink()
    try:
        connect_to(login).call("DELETE", url("tokens", "current"))
    except (InputError, JudgeError) as error:
        print(f"judge: the token is deleted here, but was not revoked: {plain(str(error))}", file=sys.stderr)
    return print_json({"logged_out": login.url}) if json else print(f"Logged out of {login.url}.")
