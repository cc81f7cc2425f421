"""Commands for those who solve problems on a daemon."""
