"""Judging on other machines, through NATS.

    daemon                                  nats-server          a machine: `judge worker`
    dispatcher ─ `transport` ── judge.to.NAME ──────────────────► `uplink` ─ `agent` ─ the worker pool
                             ◄───────────────── judge.from.NAME ─               └─ `cache` of files by hash

`wire` is what travels, `channel` the connection, and `server` the nats-server that the daemon runs. `scaling`
says how many workers are wanted, and `preparation` gets them ready for a contest. A machine may use only its
own subjects, and is trusted with no more than its own jobs.
"""
