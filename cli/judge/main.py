"""The `judge` entry point. It imports only the command that was asked for, which keeps start-up short."""

import io
import sys
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from judge.terminal import plain, print_json, styled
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
_OPTIONS = {
    "--version": "Show the version.",
    "--install-completion": "Install completion for the current shell.",
    "--show-completion": "Show completion for the current shell, to copy it.",
    "--help": "Show this message; after a command, its options.",
}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the locale may lack a character of a name or a table
    try:
        if sys.argv[1:] == ["--help"]:
            _print_help()
            return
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
        command = _command(place)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=heading)
        else:
            app.command(name, rich_help_panel=heading)(command)
    return app


def _command(place: str) -> Any:
    module, _, attribute = place.partition(":")
    return getattr(import_module(f"judge.{module}"), attribute)


def _print_help() -> None:
    """Lists the commands. Typer would first build every one, and load Rich, which takes twice as long."""
    import shutil
    import textwrap

    sections = {heading: dict(commands) for heading, commands in COMMANDS.items()}
    for section in sections.values():
        for name, command in zip(section, map(_command, section.values()), strict=True):
            about = command.info.help if isinstance(command, typer.Typer) else command.__doc__
            section[name] = " ".join(str(about).partition("\n\n")[0].split())
    print(f"{styled('Usage:', 'bold')} judge [OPTIONS] COMMAND [ARGS]...\n\n{_root.__doc__}")
    columns = max(shutil.get_terminal_size().columns, 50)
    for heading, section in (sections | {"Options": _OPTIONS}).items():
        print(f"\n{styled(heading, 'bold')}")
        room = max(*map(len, section), 10) + 2
        for name, about in section.items():
            lines = textwrap.wrap(about, columns - room - 2)
            print(f"  {styled(name.ljust(room), 'cyan')}" + f"\n  {' ' * room}".join(lines))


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
