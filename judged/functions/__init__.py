"""Exercises in which a student implements one function: from a signature to an ordinary package."""
