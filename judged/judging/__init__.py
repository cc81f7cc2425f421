"""(problem, source) -> events -> judgement.

`engine` builds a `submission` and its `checkers`. `schedule` runs the tests ahead on threads, `verdicts`
rules on each run, `scores` turns a run into a case, and `groups` folds the cases into a judgement.
`timelimit` infers a missing time limit, from runs that are `known`.

Import from the modules: this file stays empty so that a client can load `results` alone.
"""
