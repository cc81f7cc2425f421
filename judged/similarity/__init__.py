"""Finds the pairs of submissions that a person should read.

`downloads` reads hand-ins from folders and zips, and `problems` says which answer the same problem. Text
becomes tokens (`syntax`, `tokens`), is split into functions (`unused`) and is hashed in short overlapping
runs (`fingerprints`). `scoring` weighs the hashes and scores pairs, and `corpus` ties those steps together.
`report` shows the evidence.

`model` holds the values that callers exchange, and is cheap to import.
"""
