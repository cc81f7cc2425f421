"""Judging on other machines, through NATS.

    daemon                                  nats-server          a machine: `judge worker`
    dispatcher ─ `transport` ── judge.to.NAME ──────────────────► `agent` ─ the worker pool
                             ◄───────────────── judge.from.NAME ─    └─ `cache` of files by hash

`wire` is what travels, `channel` the connection, `server` the nats-server that the daemon runs, and `scaling`
says how many workers are wanted. A machine may speak only on its own two subjects, and is trusted with no
more than its own jobs.
"""
