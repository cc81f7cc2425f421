"""Commands for those who write problems. They need no daemon."""
