"""One module per command, named after it.

A module defines `command` (a function) or `app` (a Typer group), and `PANEL`, its heading in `judge --help`.
Help and completion import every module, so heavy imports belong inside the functions.
"""
