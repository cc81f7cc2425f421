"""The `judge` entry point. It imports only the command that was asked for, which keeps start-up short."""

import io
import sys
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from judge.terminal import plain, print_json
from judged.errors import InputError, JudgeError

# Every command, under the heading that `judge --help` gives it. Each is a function or a Typer group, at
# `module:name`. Help imports them all, so a slow import belongs inside the function that needs it.
COMMANDS = {
    "For problem setters": {
        "new": "setter.check:new",
        "generate": "setter.generate:generate",
        "run": "setter.run:run",
        "stress": "setter.stress:stress",
        "check": "setter.check:check",
        "statement": "setter.handouts:statement",
        "export": "setter.handouts:export",
    },
    "For contestants": {
        "login": "contestant.login:login",
        "logout": "contestant.login:logout",
        "password": "contestant.login:password",
        "submit": "contestant.submissions:submit",
        "show": "contestant.submissions:show",
        "history": "contestant.submissions:history",
        "scoreboard": "contestant.scoreboard:scoreboard",
        "ask": "contestant.clarifications:ask",
        "messages": "contestant.clarifications:messages",
        "print": "contestant.printing:print_file",
        "problem": "contestant.problems:app",
        "languages": "contestant.languages:languages",
    },
    "For the jury": {
        "answer": "contestant.clarifications:answer",
        "announce": "contestant.clarifications:announce",
        "override": "jury.verdicts:override",
        "retry": "jury.verdicts:retry",
        "similar": "jury.similar:similar",
        "contest": "jury.contest:app",
        "course": "jury.course:app",
        "rejudge": "jury.verdicts:app",
    },
    "For admins": {
        "serve": "admin.daemon:serve",
        "status": "admin.status:status",
        "doctor": "admin.doctor:doctor",
        "service": "admin.service:service",
        "backup": "admin.daemon:backup",
        "restore": "admin.daemon:restore",
        "image": "admin.images:app",
        "fleet": "admin.fleet:app",
        "worker": "admin.fleet:worker",
        "user": "admin.users:app",
    },
}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the locale may lack a character of a name or a table
    try:
        program = typer.main.get_command(_app(sys.argv[1:2]))
        _refuse_repeats(program, sys.argv[1:])
        program(prog_name="judge")
    except InputError as error:
        _fail("bad_input", error, 2)
    except (JudgeError, OSError) as error:
        _fail("judge_failed", error, 3)


def serve() -> None:
    """`judged` is `judge serve`."""
    sys.argv.insert(1, "serve")
    main()


def _app(asked: list[str]) -> typer.Typer:
    """The program with just the command that was asked for, or with all if none was."""
    rows = [(heading, *row) for heading, commands in COMMANDS.items() for row in commands.items()]
    wanted = [row for row in rows if row[1] in asked]
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, add_completion=not wanted)
    app.callback()(_root)
    for heading, name, place in [] if asked == ["--version"] else wanted or rows:
        module, _, attribute = place.partition(":")
        command = getattr(import_module(f"judge.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=heading)
        else:
            app.command(name, rich_help_panel=heading)(command)
    return app


def _refuse_repeats(command: Any, words: list[str]) -> None:
    """Refuses a second value for any option that is not a list, since the parser would keep only the last."""
    while words and words[0] in getattr(command, "commands", ()):  # Typer exports no type for a command
        command, words = command.commands[words[0]], words[1:]
    *_, given = command.make_parser(typer.Context(command, resilient_parsing=True)).parse_args(words[:])
    for option in given:
        if given.count(option) == 1 or option.multiple:
            continue
        if not option.is_flag:
            raise InputError(f"{option.opts[0]} is given more than once, but takes a single value")
        if option.secondary_opts:
            raise InputError(f"give just one of {option.opts[0]} and {option.secondary_opts[0]}, once")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("judge", version("judge"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Judge programs in a sandbox, check problem packages and run contests."""


def _fail(code: str, error: Exception, status: int) -> NoReturn:
    if "--json" in sys.argv:
        print_json({"error": code, "message": str(error)})
    print(f"judge: {plain(str(error))}", file=sys.stderr)
    sys.exit(status)
