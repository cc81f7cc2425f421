"""The launcher process. It imports little beyond `os` and `ctypes`, so it starts in milliseconds."""
