"""Finds the pairs of submissions that a person should read.

`downloads` finds the hand-ins in a folder or zip, `sources` reads their files, and `problems` says which
answer the same problem. Text becomes tokens (`syntax`, `tokens`), is split into functions (`unused`) and is
hashed in short runs (`fingerprints`). `scoring` weighs the hashes and scores pairs, and `corpus` ties those
steps together. `report` shows the evidence, and `reporter` makes a report for the daemon.

`model` holds the values that callers exchange, and is cheap to import.
"""
