"""`judge check`: is a package sound, and do the jury's solutions do what it says of them?

    checking      opens a few packages at a time, and gathers each one's findings from
      data        the files and settings, with nothing run
      inputs      the input validators (`ctd` turns a checktestdata script into a program)
      outputs     the checker, tried on samples, self-tests and junk
      solutions   settles the `limit`, then the `assessment` of each: a `trial` against its `expectations`

Each of these is plain blocking code on a thread of its own. None does heavy work itself: builds and runs go
through the package's `workshop` to one `pool`, which has a worker per core and takes the most urgent first.
The workshop remembers runs across checks, and its `recalling` checker remembers rulings within one.

Import from the modules: this file stays empty so that a view can load `model` alone.
"""
