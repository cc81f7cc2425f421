"""The requests and replies of the HTTP API, as structs that the daemon and the CLI share.

Import from the modules: this file stays empty, so that a command loads only the structs that it uses.
"""
