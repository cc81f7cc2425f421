"""The `judge` entry point. It imports only the command that was asked for, which keeps start-up short."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from judge import commands
from judge.output import plain, print_json
from judged.errors import InputError, JudgeError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the locale may lack a character of a name or a table
    try:
        _app(sys.argv[1:2])(prog_name="judge")
    except InputError as error:
        _fail("bad_input", error, 2)
    except (JudgeError, OSError) as error:
        _fail("judge_failed", error, 3)


def serve() -> None:
    """`judged` is `judge serve`."""
    sys.argv.insert(1, "serve")
    main()


def _app(asked: list[str]) -> typer.Typer:
    names = sorted(file[:-3] for file in os.listdir(commands.__path__[0]) if not file.startswith("_"))
    wanted = [name for name in names if name in asked]
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, add_completion=not wanted)
    app.callback()(_root)
    for name in [] if asked == ["--version"] else wanted or names:
        module = import_module(f"judge.commands.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, rich_help_panel=module.PANEL)
        else:
            app.command(name, rich_help_panel=module.PANEL)(module.command)
    return app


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
