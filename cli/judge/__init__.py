"""The command line: Typer commands and Rich views, with no judging logic."""
