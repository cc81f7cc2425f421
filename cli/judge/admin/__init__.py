"""Commands for those who keep the judge running."""
