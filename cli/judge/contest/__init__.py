"""The subcommands of `judge contest`, by subject. judge/commands/contest.py lists them."""
