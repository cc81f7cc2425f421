"""Codeforces Polygon packages. Start at `package`."""
