"""Statements and sources as HTML.

Parsing other people's text can take any time, so `renderer`, in the daemon, leaves it to `converter`, a
limited process that is handed bytes and is told no path. `markup` and `latex` write HTML that nobody
trusts; only what `sanitiser` makes of it leaves that process.
"""
