"""The command line: Typer commands and Rich views, with no judging logic."""

import atexit
import gc

# A command's objects are mostly modules, which are never garbage. Looking among them for some, during the
# imports and again at exit, takes a tenth of a short command's time.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
