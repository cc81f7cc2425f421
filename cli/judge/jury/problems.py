"""Mending, adding and withdrawing a contest's problems."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge.client import Client, connect, url
from judge.jury.settings import TryOut
from judge.options import AsOption, ContestId, JsonFlag, SocketOption
from judge.terminal import print_json
from judge.views.contest import revised_lines

if TYPE_CHECKING:
    from judge.jury.trial import Trial

PackagePath = Annotated[Path, typer.Argument(help="The problem's folder or zip.", exists=True)]


def publish(
    contest: ContestId,
    package: PackagePath,
    try_out: TryOut = True,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Upload a mended problem. Earlier verdicts stay until a rejudge is applied."""
    client = connect(socket, as_user)
    shown = client.get(url("contests", contest))
    served, trial = _upload(client, shown, package, try_out, json)
    if json:
        print_json(served | {"findings": trial.findings})
    else:
        rejudge = f"`judge rejudge start --contest {shown['id']} --problem {served['slug']}` judges it again"
        advice = "it is in use, so mend it and publish it again" if trial.failed else rejudge
        print(f"{served['slug']} is at version {served['version']}; {advice}.")
    raise typer.Exit(int(trial.failed))


def add_problem(
    contest: ContestId,
    package: PackagePath,
    label: Annotated[
        str | None, typer.Option("--label", metavar="LABEL", help="By default, the next letter.")
    ] = None,
    weight: Annotated[str | None, typer.Option(metavar="X", help="A factor on its score.")] = None,
    replace: Annotated[
        str | None, typer.Option(metavar="PROBLEM", help="Withdraw this one, and take its label and weight.")
    ] = None,
    try_out: TryOut = True,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Add a problem, or bring a withdrawn one back. Teams see it once it has passed its trial."""
    client, path = connect(socket, as_user), url("contests", contest, "problems")
    shown = client.get(url("contests", contest))
    wanted = {"label": label, "weight": weight, "replaces": replace}
    served, trial = _upload(client, shown, package, try_out, json, wanted)
    revised = {"added": None, "withdrawn": None}
    if not trial.failed:
        revised = client.call("POST", path, wanted | {"id": served["slug"], "ready": True})
    if json:
        print_json(revised | {"findings": trial.findings})
    elif trial.failed:
        print(f"{served['slug']} is set aside, where only the jury sees it. Mend it and add it again.")
    else:
        print(*revised_lines(shown["id"], revised), sep="\n")
    raise typer.Exit(int(trial.failed))


def withdraw(
    contest: ContestId,
    problem: Annotated[str, typer.Argument(help="Its label or name.")],
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Take a problem out. Submissions to it are kept, but count for nothing."""
    revised = connect(socket, as_user).call("DELETE", url("contests", contest, "problems", problem))
    return print_json(revised) if json else print(*revised_lines(contest, revised), sep="\n")


def _upload(
    client: Client, contest: Any, path: Path, try_out: bool, quiet: bool, addition: Any = None
) -> tuple[Any, "Trial"]:
    from judge.jury.trial import Trial, loaded
    from judged.contest.folder import package_name

    name, package, trial = package_name(path.resolve()), loaded(path), Trial(client, contest, quiet)
    if addition:
        client.call("POST", url("contests", contest["id"], "problems"), addition | {"id": name})
        trial.check_private(path, [path])
    served = trial.upload(name, name, path, package)
    if try_out:
        trial.try_solutions([(name, name, package)])
    return served, trial
