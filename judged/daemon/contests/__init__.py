"""Contests in the running daemon.

The database is the only truth: who may do what is looked up there each time. Only the standings are kept in
memory, and they notice by a contest's revision when they must be rebuilt.
"""
