"""The daemon, apart from HTTP.

    intake ──► store ◄── dispatcher ◄─pipe─► worker      one process per core; it never opens the database
                 ▲            └─► live ──► following
    catalog ─────┘◄─pipe─► loader                        reads packages, so that the event loop never does

`core` owns all of these, and `policy` says who may do what. Each subject has a folder: `submissions`,
`problems`, `accounts`, `contests`, and the child `processes`.

Import from the modules: this file stays empty so that a client can load `places` alone.
"""
