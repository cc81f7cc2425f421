"""A contest's settings as flags, made from their declarations."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

import typer

from judged.contest.settings import SETTINGS, Setting

_Command = Callable[..., None]


def setting_flags(name: Literal["create", "edit"]) -> Callable[[_Command], _Command]:
    """Gives a command a flag for each setting. Its parameter `settings` gets those that were used, by key."""
    declared = [setting for setting in SETTINGS if setting.help and setting.only in (None, name)]

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def with_flags(**given: Any) -> None:
            flags = {setting.key: given.pop(setting.key) for setting in declared}
            command(settings={key: value for key, value in flags.items() if value is not None}, **given)

        parameters: list[inspect.Parameter] = []
        for own in inspect.signature(command).parameters.values():
            parameters += map(_parameter, declared) if own.name == "settings" else [own]
        vars(with_flags)["__signature__"] = inspect.Signature(parameters)
        return with_flags

    return decorate


def _parameter(setting: Setting) -> inspect.Parameter:
    name = setting.flag or setting.key.replace("_", "-")
    option = typer.Option(
        f"--{name}" if setting.metavar else f"--{name}/--no-{name}",
        metavar=setting.metavar,
        help=setting.help,
        rich_help_panel="Settings" if setting.metavar else "Switches",
        show_default=False,
    )
    kind = Annotated[str | None, option] if setting.metavar else Annotated[bool | None, option]
    return inspect.Parameter(
        setting.key, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=kind
    )
