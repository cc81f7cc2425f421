"""The processes that judge and that read packages, and what is said to them. None opens the database."""
