"""Contests with no daemon and no database: settings, rules, standings, and the files that go in and out."""
