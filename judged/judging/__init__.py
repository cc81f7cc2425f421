"""(problem, source) -> events -> judgement.

`engine` builds a `candidate` and its `checkers`. `schedule` runs the tests ahead on threads, `verdicts` rules
on each run, `blame` says whose fault a checker's failure is, and `groups` scores the runs and folds them into
a judgement. Results that are `known` are not run again. `timelimit` infers a missing time limit.

Import from the modules: this file stays empty so that a client can load `results` alone.
"""
