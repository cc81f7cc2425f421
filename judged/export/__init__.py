"""A problem of any format as a zip that other judges take.

`archive.export` is the way in. It writes from the package model, so every format converts in the same way:
`data`, `programs` and `statements` each add their files to one `Export`.
"""
