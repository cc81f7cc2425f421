"""Starting and stopping the daemon: its settings, its wiring, its socket and its TCP port.

Import from the modules: this file stays empty so that a client can load `places` alone.
"""
