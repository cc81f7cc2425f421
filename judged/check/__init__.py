"""`judge check`: is a package sound, and do the jury's solutions do what it says of them?

    packages      finds the packages, generates their tests, and gathers each one's `report` from
      data        the files and settings, with nothing run
      inputs      the input validators, tried on tests, self-tests and junk
      outputs     the checker, tried on samples, self-tests and junk
      solutions   settles the time limit, then makes an `assessment` of each solution: its `runs` against
                  its `expectations`

Each of these is plain blocking code on a thread of its own. None does heavy work itself: builds and runs go
through the package's `context` to one pool, which has a thread per core and takes the most urgent first.
`starter` is `judge new`.

Import from the modules: this file stays empty so that a view can load `report` alone.
"""
