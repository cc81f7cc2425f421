"""Takes jobs from the queue to the workers, and their results back to the database."""
