"""`judge problem`: the problems that the daemon serves."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from judge.admin.status import waiting_lines
from judge.client import Client, connect, url
from judge.options import AsOption, JsonFlag, SocketOption
from judge.terminal import moment, plain, print_json, styled, table, text
from judged.errors import InputError
from judged.schema.problems import (
    DeletedProblem,
    ProblemList,
    ProblemQuery,
    ProblemSummary,
    ProblemView,
    VersionList,
)
from judged.words import duration

app = typer.Typer(help="See and publish what the daemon serves.", no_args_is_help=True)

ProblemName = Annotated[str, typer.Argument(help="The problem's name.")]


@app.command("list")
def list_(socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """List the problems."""
    listing = connect(socket, as_user).get(ProblemList, url("problems"))
    if json:
        return print_json(listing)
    rows = [(text(p.slug), text(p.title), _limits(p), p.version) for p in listing.problems]
    print(table(("Problem", "Title", "Limits", "Version"), rows) if rows else "No problems yet.")
    for line in waiting_lines(listing.waiting or []):
        print(line)
    return None


@app.command()
def show(
    name: Annotated[str, typer.Argument(help="The problem's name or, in a contest, its label.")],
    contest: Annotated[str | None, typer.Option(metavar="ID", help="The contest that it is in.")] = None,
    versions: Annotated[bool, typer.Option("--versions", help="List its versions; for the jury.")] = False,
    file: Annotated[str | None, typer.Option(metavar="NAME", help="Save one of its files here.")] = None,
    starter: Annotated[
        str | None, typer.Option(metavar="LANGUAGE", help="Print only its starter code in this language.")
    ] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show a problem's statement, limits and samples."""
    if versions + (file is not None) + (starter is not None) > 1:
        raise InputError("give only one of --versions, --file and --starter")
    client = connect(socket, as_user)
    problem = client.get(ProblemView, url("problems", name, query=ProblemQuery(contest)))
    if file:
        _save(client, problem.slug, file, json)
    elif starter is not None:
        _print_starter(problem, starter, json)
    elif versions:
        _print_versions(client.get(VersionList, url("problems", problem.slug, "versions")), json)
    elif json:
        print_json(problem)
    else:
        _print_problem(problem)


@app.command()
def publish(
    package: Annotated[
        str, typer.Argument(help="A name from the daemon's problems folder, or a folder or zip to upload.")
    ],
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Make a package the next version of its problem."""
    client, path = connect(socket, as_user), Path(package)
    if path.exists():
        from judge.files import zipped

        with zipped(path) as archive:
            name = path.resolve().name if path.is_dir() else path.stem
            published = client.upload(ProblemSummary, url("problems", name), archive)
    elif "/" in package:
        raise InputError(f"there is no file or folder {package}")
    else:
        published = client.call(ProblemSummary, "POST", url("problems", package, "publish"))
    if json:
        return print_json(published)
    return print(f"{text(published.slug)} is at version {published.version}.")


@app.command()
def delete(
    name: ProblemName, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Stop serving a problem. Its submissions keep their verdicts."""
    answer = connect(socket, as_user).call(DeletedProblem, "DELETE", url("problems", name))
    return print_json(answer) if json else print(f"{text(name)} is no longer served.")


def _save(client: Client, slug: str, file: str, json: bool) -> None:
    from judge.files import saving

    target = Path(Path(file).name)
    with saving(target, private=False) as out:
        client.download(url("problems", slug, "files", *file.split("/")), out)
    return print_json({"saved": str(target)}) if json else print(f"Saved {text(target)}")


def _print_starter(problem: ProblemView, language: str, json: bool) -> None:
    from judged.languages import language_named

    offered = problem.starter_code
    if not (code := offered.get(language) or offered.get(language_named(language).id)):
        others = f"; it has some in {', '.join(offered)}" if offered else ""
        raise InputError(f"{problem.slug} has no starter code in {language}{others}")
    source = code.source.replace("\r\n", "\n").removesuffix("\n")
    return print_json(code) if json else print(plain(source) if sys.stdout.isatty() else source)


def _print_versions(listing: VersionList, json: bool) -> None:
    rows = [(v.version, moment(v.created_ms), v.digest[:12]) for v in listing.versions]
    return print_json(listing) if json else print(table(("Version", "Published", "Content"), rows))


def _limits(problem: ProblemSummary) -> str:
    time_ms = problem.time_limit_ms
    return f"{duration(time_ms)}, {problem.memory_limit_mib} MiB" if time_ms else "output only"


def _print_problem(problem: ProblemView) -> None:
    facts = [text(problem.slug), f"version {problem.version}", _limits(problem)]
    facts += ["interactive"] * problem.interactive + ["scored"] * problem.scored
    files = {"reads": problem.input_file, "writes": problem.output_file}
    facts += [f"{verb} {text(file)}" for verb, file in files.items() if file]
    print(styled(text(problem.title), "bold"), *facts, sep=" · ")
    if problem.languages:
        print("Languages:", ", ".join(problem.languages))
    if problem.starter_code:
        print("Starter code (print it with --starter):", ", ".join(map(text, problem.starter_code)))
    if problem.statement and problem.statement.text:
        print("\n" + plain(problem.statement.text.replace("\r\n", "\n").strip()))
    for number, sample in enumerate(problem.samples, 1):
        parts = {"input": sample.input, "output": sample.answer, "interaction": sample.interaction}
        if problem.function:
            parts = {"call": sample.input, "value": sample.answer}
        for heading, part in parts.items():
            if part is not None:
                print("\n" + styled(f"Sample {heading} {number}", "bold") + " (cut short)" * sample.truncated)
                print(plain(part.rstrip("\n")))
    if problem.files:
        print("\n" + styled("Files", "bold"), "(save one with --file):", ", ".join(map(text, problem.files)))
