"""`judge languages`: what a program is built and run with."""

from judge.client import connect, url
from judge.options import AsOption, ContestOption, JsonFlag, SocketOption
from judge.terminal import print_json, styled, text
from judged.schema.problems import LanguageList, ProblemQuery


def languages(
    contest: ContestOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """List the languages of a contest, or for practice, with their versions and flags."""
    listing = connect(socket, as_user).get(LanguageList, url("languages", query=ProblemQuery(contest)))
    if json:
        return print_json(listing)
    for one in listing.languages:
        print(styled(f"{text(one.id):<11}", "bold"), text(one.version or one.name))
        for words, flags in ("compiled with", one.build_flags), ("run with", one.run_flags):
            if flags:
                print(" " * 11, styled(words, "dim"), text(flags))
    return None
