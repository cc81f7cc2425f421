"""The command line: Typer commands and Rich views, with no judging logic."""

import atexit
import gc
import sys

# A command's objects are mostly modules, which are never garbage. Looking among them for some, during the
# imports and again at exit, takes a tenth of a short command's time.
gc.set_threshold(50_000)
atexit.register(gc.freeze)

# Typer ends a command quietly on Ctrl-C, but is not there yet during the imports.
sys.excepthook = lambda kind, *rest: None if kind is KeyboardInterrupt else sys.__excepthook__(kind, *rest)
