"""The engine and the daemon behind the `judge` command."""
