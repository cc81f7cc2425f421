"""The ICPC (Kattis) package format, in all its versions. Start at `package`."""
