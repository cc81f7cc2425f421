"""Commands for those who run a contest or a course."""
