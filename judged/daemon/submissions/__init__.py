"""A submission's way: in through `intake`, to a worker by `dispatcher`, and out through `views`."""
