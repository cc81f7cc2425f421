"""A contest's settings as flags."""

from functools import partial
from typing import Annotated, Any

import typer


def _setting(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Settings", show_default=False)


def _switch(name: str, help: str) -> Any:
    return typer.Option(f"--{name}/--no-{name}", help=help, rich_help_panel="Access", show_default=False)


_of_team = partial(typer.Option, rich_help_panel="One team", show_default=False)

TryOut = Annotated[
    bool, typer.Option("--trial/--no-trial", help="Try the jury's solutions on the daemon's workers.")
]

Name = Annotated[str | None, _setting("--name", metavar="TEXT", help="The contest's name.")]
Start = Annotated[
    str | None, _setting("--start", metavar="TIME", help="now, +10m, 14:00 or 2031-03-14T09:00+01:00.")
]
Duration = Annotated[str | None, _setting("--duration", metavar="SPAN", help="Such as 5:00:00, 90m or 7d.")]
End = Annotated[
    str | None, _setting("--end", metavar="TIME", help="The end, in place of a duration; or one team's.")
]
Extend = Annotated[str | None, _setting("--extend", metavar="SPAN", help="Move the end by this much.")]
Freeze = Annotated[
    str | None, _setting("--freeze", metavar="SPAN", help="How long before the end the standings freeze.")
]
Scoring = Annotated[
    str | None, _setting("--scoring", metavar="RULE", help="pass-fail, score or best-subtasks.")
]
Penalty = Annotated[
    str | None, _setting("--penalty", metavar="MINUTES", help="For each rejection; 20 by default.")
]
Languages = Annotated[str | None, _setting("--languages", metavar="ID,...", help="Those allowed, or `all`.")]
Multipliers = Annotated[
    str | None, _setting("--multipliers", metavar="ID=X,...", help="Of the time limit, such as python3=3.")
]
Weights = Annotated[str | None, _setting("--weights", metavar="LABEL=X,...", help="Of the problems' scores.")]
Feedback = Annotated[
    str | None, _setting("--feedback", metavar="LEVEL", help="verdict (the default), progress or full.")
]
OpenRegistration = Annotated[bool | None, _switch("open-registration", "Let any user take part.")]
PublicScoreboard = Annotated[bool | None, _switch("public-scoreboard", "Show the standings without a login.")]

Team = Annotated[
    str | None, _of_team("--team", metavar="TEAM", help="Its id, its name or one of its logins.")
]
ExtraTime = Annotated[str | None, _of_team("--extra-time", metavar="SPAN", help="In all, past the end.")]
Disqualified = Annotated[
    bool | None, _of_team("--disqualify/--reinstate", help="Off the board, and locked out.")
]
Hidden = Annotated[bool | None, _of_team("--hide/--show", help="On the jury's board only.")]
Unofficial = Annotated[bool | None, _of_team("--unofficial/--official", help="On the board, with no rank.")]

_KEYS = {
    "start": "start_time",
    "end": "end_time",
    "freeze": "scoreboard_freeze_duration",
    "scoring": "scoreboard_type",
    "penalty": "penalty_time",
    "multipliers": "language_multipliers",
}
_KEYS |= {key: key for key in ("id", "name", "duration", "extend", "languages", "weights", "feedback")}
_KEYS |= {key: key for key in ("open_registration", "public_scoreboard")}


def settings_given(parameters: dict[str, Any]) -> dict[str, Any]:
    """A command's flags, under the keys that contest.yaml has for them."""
    return {key: parameters[flag] for flag, key in _KEYS.items() if parameters.get(flag) is not None}
