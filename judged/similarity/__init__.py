"""Finds the pairs of submissions that a person should read.

Text becomes tokens (`tokens`, `syntax`), code that the program never names is dropped (`unused`), and the
rest is hashed in short overlapping runs (`fingerprints`). Winnowed hashes propose pairs (`index`), all hashes
score them (`scoring`), and `comparison` ties the steps together. `passages` and `report` show the evidence.

`model` holds the values that callers exchange, and is cheap to import.
"""
