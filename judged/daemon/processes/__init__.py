"""The daemon's child processes, `worker` and `loader`, and the two ends of their pipes."""
