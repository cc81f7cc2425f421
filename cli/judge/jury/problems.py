"""Mending, adding and withdrawing a contest's problems."""

from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict
from msgspec.structs import replace as changed

from judge.client import connect, url
from judge.options import AsOption, ContestId, JsonFlag, SocketOption
from judge.terminal import print_json
from judge.views.contest import revised_lines
from judged.schema.contests import ContestView, LineupChange

PackagePath = Annotated[Path, typer.Argument(help="The problem's folder or zip.", exists=True)]

TryOut = Annotated[
    bool, typer.Option("--trial/--no-trial", help="Try the jury's solutions on the daemon's workers.")
]


def publish(
    contest: ContestId,
    package: PackagePath,
    try_out: TryOut = True,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Upload a mended problem. Earlier verdicts stay until a rejudge is applied."""
    from judge.jury.trial import Trial, loaded
    from judged.contest.folder import package_name

    client = connect(socket, as_user)
    shown = client.get(ContestView, url("contests", contest))
    trial = Trial(client, shown, quiet=json)
    served = trial.upload_and_try(package_name(package.resolve()), package, loaded(package), try_out)
    if json:
        print_json(asdict(served) | {"findings": trial.findings})
    else:
        rejudge = f"`judge rejudge start --contest {shown.id} --problem {served.slug}` judges it again"
        advice = "it is in use, so mend it and publish it again" if trial.failed else rejudge
        print(f"{served.slug} is at version {served.version}; {advice}.")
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
    from judge.jury.trial import Trial, loaded
    from judged.contest.folder import package_name
    from judged.contest.problems import ProblemAddition

    client, path = connect(socket, as_user), url("contests", contest, "problems")
    shown = client.get(ContestView, url("contests", contest))
    name, read, trial = package_name(package.resolve()), loaded(package), Trial(client, shown, quiet=json)
    wanted = ProblemAddition(id=name, label=label, weight=weight, replaces=replace)
    client.call(LineupChange, "POST", path, wanted)
    trial.check_private(package, [package])
    served = trial.upload_and_try(name, package, read, try_out)
    revised = LineupChange()
    if not trial.failed:
        revised = client.call(LineupChange, "POST", path, changed(wanted, id=served.slug, ready=True))
    if json:
        print_json(asdict(revised) | {"findings": trial.findings})
    elif trial.failed:
        print(f"{served.slug} is set aside, where only the jury sees it. Mend it and add it again.")
    else:
        print(*revised_lines(shown.id, revised), sep="\n")
    raise typer.Exit(int(trial.failed))


def withdraw(
    contest: ContestId,
    problem: Annotated[str, typer.Argument(help="Its label or name.")],
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Take a problem out. Submissions to it are kept, but count for nothing."""
    revised = connect(socket, as_user).call(
        LineupChange, "DELETE", url("contests", contest, "problems", problem)
    )
    return print_json(revised) if json else print(*revised_lines(contest, revised), sep="\n")
