"""One SQLite file in WAL mode, and test files by content hash beside it.

Each module is plain functions over a connection. Reads take `Database.reader`; writes run inside
`Database.write`, which resolves once they would survive a power cut.
"""
