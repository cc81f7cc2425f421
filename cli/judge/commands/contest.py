import typer

from judge.contest import creating, exporting, problems, running, teams

PANEL = "Contests"
app = typer.Typer(help="Set up, run and export contests.", no_args_is_help=True)

_PANELS = {
    "Setting up": (creating.create, teams.import_teams, teams.enrol),
    "Looking": (running.list_, running.show, teams.teams, running.log),
    "Changing": (
        running.edit,
        problems.publish,
        problems.add_problem,
        problems.withdraw,
        running.accept_toolchains,
    ),
    "Afterwards": (running.thaw, running.release, exporting.export, running.delete),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__.strip("_").replace("_", "-"), rich_help_panel=panel)(command)
